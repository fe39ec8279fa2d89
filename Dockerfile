# Any image with Python 3.11 or later as `python3`, its venv module, glibc and `sleep`.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# pip stays in this stage: it installs into a second environment that has no pip of its own.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/wearline
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY serve serve
COPY train train
COPY models models
RUN /opt/pip/bin/pip --python /opt/wearline/bin/python install --no-compile --constraint constraints.txt '.[postgres]'
# A read-only container cannot cache bytecode. Unchecked hashes stay valid whatever a copy does to file times.
RUN /opt/wearline/bin/python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/wearline/lib

FROM ${BASE}
COPY --from=build /opt/wearline /opt/wearline
# The official Python images ship the standard library without its bytecode.
RUN python3 -c "import compileall, re, sysconfig; \
compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2, rx=re.compile('/(tests?|site-packages)/'))"
ENV PATH=/opt/wearline/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONDONTWRITEBYTECODE=1 \
    WEARLINE_HOST=0.0.0.0 \
    WEARLINE_STORE=/data/wearline.db
# A new volume takes this owner and mode. OpenShift's users are in group 0.
RUN install -d -o 10001 -g 0 -m 770 /data
VOLUME /data
# A number, since Kubernetes cannot tell that a named user is not root.
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('WEARLINE_PORT') or 8000), timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["wearline"]
CMD ["serve"]

"""Trees from LightGBM and scikit-learn as one ONNX operator, which is also how they are run in training."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from wearline.arrays import Floats

OPERATOR, DOMAIN, VERSION = "TreeEnsembleRegressor", "ai.onnx.ml", 3
FURTHEST = 1e30


class Node(NamedTuple):
    """A split, which sends a feature at or under its threshold left, or a leaf, which has `values`."""

    feature: int = 0
    threshold: float = 0
    left: int = 0
    right: int = 0
    missing_left: bool = False
    values: Floats | None = None


def booster_nodes(booster: Any) -> Iterator[list[Node]]:
    def visit(node: dict[str, Any], nodes: list[Node]) -> int:
        place = len(nodes)
        nodes.append(Node(values=np.array([node.get("leaf_value", 0)])))
        if "split_feature" in node:
            left, right = visit(node["left_child"], nodes), visit(node["right_child"], nodes)
            # Where training had nothing missing, LightGBM reads a missing value as 0.
            missing_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
            nodes[place] = Node(node["split_feature"], node["threshold"], left, right, missing_left)
        return place

    for tree in booster.dump_model()["tree_info"]:
        nodes: list[Node] = []
        visit(tree["tree_structure"], nodes)
        yield nodes


def forest_nodes(tree: Any, values: Floats) -> list[Node]:
    """`values` [node, target] are what each leaf is to give. A missing value is lower than any."""
    columns = tree.feature, tree.threshold, tree.children_left, tree.children_right
    return [
        Node(feature, threshold, left, right, True) if left >= 0 else Node(values=own)
        for feature, threshold, left, right, own in zip(*(c.tolist() for c in columns), values, strict=True)
    ]


class TreeSum:
    """[B, feature] to the sum [B, target] of the trees' leaves. Features are whole numbers, or NaN."""

    def __init__(self, trees: Iterable[list[Node]], targets: int) -> None:
        every = [(tree, place, node) for tree, nodes in enumerate(trees) for place, node in enumerate(nodes)]
        leaves = [
            (t, p, i, n.values[i])
            for t, p, n in every
            if n.values is not None
            for i in np.flatnonzero(n.values).tolist()
        ]
        tree_ids, node_ids, target_ids, weights = zip(*leaves or [(*every[-1][:2], 0, 0.0)], strict=True)
        thresholds = np.floor(np.clip([node.threshold for *_, node in every], -FURTHEST, FURTHEST)) + 0.5
        self.targets = targets
        self.attributes: dict[str, Any] = {
            "n_targets": targets,
            "nodes_treeids": [tree for tree, _, _ in every],
            "nodes_nodeids": [place for _, place, _ in every],
            "nodes_modes": ["BRANCH_LEQ" if node.values is None else "LEAF" for *_, node in every],
            "nodes_featureids": [node.feature for *_, node in every],
            "nodes_values": thresholds.tolist(),
            "nodes_truenodeids": [node.left for *_, node in every],
            "nodes_falsenodeids": [node.right for *_, node in every],
            "nodes_missing_value_tracks_true": [int(node.missing_left) for *_, node in every],
            "target_treeids": tree_ids,
            "target_nodeids": node_ids,
            "target_ids": target_ids,
            "target_weights": list(map(float, weights)),
        }

    @cached_property
    def node(self) -> onnx.NodeProto:
        return onnx.helper.make_node(OPERATOR, ["x"], ["y"], domain=DOMAIN, **self.attributes)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        ends = (
            [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None])] for name in "xy"
        )
        graph = onnx.helper.make_graph([self.node], "trees", next(ends), next(ends))
        model = onnx.helper.make_model(
            graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid(DOMAIN, VERSION)]
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return onnxruntime.InferenceSession(model.SerializeToString(), options)

    def __call__(self, features: Tensor, label: int = 0) -> Tensor:
        """In an export, it leaves an empty operator with this `label`, for `fill_in`."""
        if not torch.onnx.is_in_onnx_export():
            return torch.from_numpy(self._session.run(None, {"x": features.numpy()})[0])
        attributes: dict[str, Any] = {"n_targets": self.targets, "nodes_treeids": [label]}
        shape = (features.shape[0], self.targets)
        name = f"{DOMAIN}::{OPERATOR}"
        return torch.onnx.ops.symbolic(
            name, (features,), attributes, dtype=torch.float32, shape=shape, version=VERSION
        )


def fill_in(graph: onnx.GraphProto, sums: list[TreeSum]) -> None:
    for node in graph.node:
        if node.op_type == OPERATOR:
            (label,) = onnx.helper.get_node_attr_value(node, "nodes_treeids")
            del node.attribute[:]
            node.attribute.extend(sums[label].node.attribute)

import numpy as np
from msgspec.structs import replace

from wearline_train.prepare.fusion import learn_fusion


def lives(rng):
    """Wear moves the first sensor up in one regime and down in the other, so its plain mean shows little."""
    for _ in range(30):
        wear, regime = np.linspace(0, 1, 200), rng.integers(2, size=200)
        slopes = np.where(regime[:, None], [4, 1, 0, 0, 0, 0], [-4, 1, 0, 0, 0, 0])
        yield wear, (wear[:, None] * slopes + rng.normal(0, 0.2, (200, 6))).astype(np.float32), regime


def test_a_fused_channel_follows_wear_better_than_any_sensor(prepared):
    wear, scaled, regime = zip(*lives(np.random.default_rng(0)), strict=True)
    limits = replace(prepared.profile.limits, frozen=[4] * 5 + [100])
    fusion = learn_fusion(list(zip(scaled, regime, strict=True)), limits, 2, 40)
    extended = fusion.extend(np.concatenate(scaled), np.concatenate(regime))
    following = np.abs(np.corrcoef(np.concatenate(wear), extended.T)[0, 1:])
    assert following[:6].max() < 0.85 < 0.95 < following[6:].max()
    assert fusion.needs.tolist() == [True] * 5 + [False]


def test_one_regime_has_nothing_to_fuse(prepared):
    _, scaled, regime = next(lives(np.random.default_rng(0)))
    assert learn_fusion([(scaled, 0 * regime)], prepared.profile.limits, 1, 40).weights.shape == (1, 6, 0)

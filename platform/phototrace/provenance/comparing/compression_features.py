"""What one image fails to explain in another at full resolution, frequency by frequency.

A file made directly from another differs from it by its own compression alone. So the prediction is put through
the target's JPEG quantiser, and what matters is the error left beyond that.
"""

import cv2
import numpy as np

from phototrace.matching.colour_map import ColourMap
from phototrace.matching.geometry import Homography, inverse, project
from phototrace.matching.pyramid import Features, Pyramid, grey, log
from phototrace.matching.tiles import choose_places, cut_tiles, warp_tiles
from phototrace.provenance.comparing.residual import TO_LUMA_CHROMA

BLOCK, INNER, MARGIN, TILES = 8, 16, 4, 40
TILE = INNER + 2 * MARGIN
BANDS = {"low": (1, 2), "mid": (3, 5), "high": (6, 9), "top": (10, 14)}

_COSINES = cv2.dct(np.eye(BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS)
_DCT = np.kron(_COSINES, _COSINES)
_FREQUENCY = np.add.outer(np.arange(BLOCK), np.arange(BLOCK)).ravel()
_BAND_SUMS = np.array([(low <= _FREQUENCY) & (high >= _FREQUENCY) for low, high in BANDS.values()], np.float32).T
_BAND_MEANS = _BAND_SUMS / _BAND_SUMS.sum(0)


def detail_features(
    source: Pyramid, target: Pyramid, homography: Homography, shared: np.ndarray, colours: ColourMap
) -> Features:
    """Empty where the shared area is too small to hold a tile."""
    back = inverse(homography)
    origins = _tile_origins(source, target, back, shared)
    if len(origins) < 2:
        return {}
    wanted = cut_tiles(target.photo.pixels, origins, TILE).astype(np.float32)
    warped = warp_tiles(source.full, back, origins, TILE, sharp=True)
    mapped, plain = colours.apply(warped), warped.astype(np.float32)
    actual = _spectrum(grey(wanted))
    shades = [grey(plain), grey(mapped)]
    spectra = [_spectrum(shade) for shade in shades]
    better = int(np.abs(actual - spectra[1]).sum() < 0.98 * np.abs(actual - spectra[0]).sum())
    raw, filtered = spectra[better], _best_filtering(actual, spectra, shades[better])
    steps = target.photo.compression.steps if target.photo.scale == 1 else None
    return (
        {"detail.tiles": log(len(origins), 0)}
        | _band_features(actual, raw, filtered)
        | _quantiser_features(actual, raw, filtered, np.ones(64, np.float32) if steps is None else steps.ravel())
        | _pixel_features(wanted, (plain, mapped)[better])
    )


def _tile_origins(source: Pyramid, target: Pyramid, back: Homography, shared: np.ndarray) -> np.ndarray:
    """On the target's JPEG grid, and inside both images."""
    reach = min(6, int(INNER / 2 * target.thumb.matrix[0, 0]) + 1)
    core = cv2.erode(shared, np.ones((2 * reach + 1,) * 2, np.uint8), borderValue=0)
    places = choose_places(target, core if cv2.countNonZero(core) > 12 else shared, TILES)
    grid = np.array(target.photo.compression.grid)
    origins = np.rint((places - grid - INNER / 2) / BLOCK) * BLOCK + grid - MARGIN
    there = project(back, origins[:, None] + np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * (TILE - 1))
    inside = ((origins >= 0) & (origins + TILE <= target.size)).all(1) & ((there >= 0) & (there < source.size)).all(
        (1, 2)
    )
    return origins[inside].astype(int)


def _inner(tiles: np.ndarray) -> np.ndarray:
    return tiles.reshape(-1, TILE, *tiles.shape[1:])[:, MARGIN:-MARGIN, MARGIN:-MARGIN]


def _spectrum(tiles: np.ndarray) -> np.ndarray:
    """(blocks, 64) DCT coefficients, with each block's mean left out."""
    blocks = _inner(tiles).reshape(-1, BLOCK, INNER // BLOCK, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK * BLOCK)
    coefficients = blocks @ _DCT
    coefficients[:, 0] = 0
    return coefficients


def _best_filtering(actual: np.ndarray, spectra: list[np.ndarray], shade: np.ndarray) -> np.ndarray:
    """The prediction after the blur, sharpening or resampling filter that brings it nearest."""
    blurs = [
        cv2.GaussianBlur(shade, size, sigma)
        for size, sigma in (((3, 1), 0.8), ((1, 3), 0.8), ((5, 5), 1), ((9, 9), 1.9))
    ]
    basis = np.stack([*spectra, *map(_spectrum, blurs)])
    weight = 1 / (np.square(actual - spectra[1]).mean(1, keepdims=True) + 4)
    weighted = (basis * weight).reshape(len(basis), -1).astype(np.float64)
    flat = basis.reshape(len(basis), -1)
    mix = np.linalg.solve(weighted @ flat.T + 0.1 * np.eye(len(basis)), weighted @ actual.ravel())
    return (mix.astype(np.float32) @ flat).reshape(actual.shape)


def _energy(coefficients: np.ndarray) -> np.ndarray:
    """(blocks, bands), as logarithms so that a few odd blocks cannot dominate a mean."""
    return np.log(np.square(coefficients) @ _BAND_MEANS + 0.05)


def _by_band(kind: str, values: dict[str, np.ndarray]) -> Features:
    return {
        f"{kind}.{name}_{band}": value
        for name, row in values.items()
        for band, value in zip(BANDS, row.tolist(), strict=False)
    }


def _band_features(actual: np.ndarray, raw: np.ndarray, filtered: np.ndarray) -> Features:
    ours, theirs, left = _energy(actual), _energy(raw), _energy(actual - filtered)
    calm = np.argsort(ours[:, 0] + theirs[:, 0])[: len(ours) // 4]
    gain = ((actual * raw).sum(0) @ _BAND_SUMS + 1) / (np.square(raw).sum(0) @ _BAND_SUMS + 1)
    values = {
        "energy": ours.mean(0),
        "added": np.arcsinh(3 * (ours - theirs).mean(0)),
        "added_in_calm": np.arcsinh(3 * (ours - theirs)[calm].mean(0)),
        "gain": np.arcsinh(10 * (gain - 1)),
        "error": _energy(actual - raw).mean(0),
        "left": left.mean(0),
        "left_in_calm": left[calm].mean(0),
        "left_share": (left - ours).mean(0),
    }
    return _by_band("detail", values)


def _quantiser_features(actual: np.ndarray, raw: np.ndarray, filtered: np.ndarray, steps: np.ndarray) -> Features:
    values, levels = {}, np.rint(actual / steps)
    for name, predicted in (("raw", raw), ("filtered", filtered)):
        exact = predicted / steps
        rounded = np.rint(exact)
        coded = (rounded != 0) | (levels != 0)
        count = coded.sum(0) @ _BAND_SUMS + 1
        beyond = np.maximum(np.abs(actual - predicted) - steps / 2, 0)
        excess = _energy(actual - predicted) - _energy((exact - rounded) * steps)
        values[f"{name}_excess"] = np.arcsinh(5 * excess.mean(0))[:3]
        values[f"{name}_beyond"] = np.log(np.minimum(beyond, 4).mean(0) @ _BAND_MEANS + 0.003)[:3]
        values[f"{name}_misses"] = np.log((rounded != levels).sum(0) @ _BAND_SUMS / count + 0.01)[:3]
    # Where the source already lies on the target's lattice, it has been through the target's compression.
    on_lattice = np.abs(raw / steps - np.rint(raw / steps)) * (np.abs(raw) > steps / 2)
    values["lattice"] = ((on_lattice.sum(0) @ _BAND_SUMS + 1) / ((np.abs(raw) > steps / 2).sum(0) @ _BAND_SUMS + 4))[:3]
    return _by_band("quantiser", values)


def _pixel_features(wanted: np.ndarray, predicted: np.ndarray) -> Features:
    ours, theirs = (cv2.split(cv2.transform(tiles, TO_LUMA_CHROMA)) for tiles in (wanted, predicted))
    error = _inner(ours[0] - theirs[0])
    jumps = np.minimum(np.abs(np.diff(error, axis=2)), 8).mean((0, 1)) + np.minimum(
        np.abs(np.diff(error, axis=1)), 8
    ).mean((0, 2))
    chroma = [_spectrum(planes[1] - planes[2]) for planes in (ours, theirs)]
    return {
        "detail.exact": log(1 - (np.abs(error) < 0.6).mean(), 0.01),
        "quantiser.blocks_8": log(jumps[7], 0.05) - log(jumps[1::4].mean(), 0.05),
        "quantiser.blocks_4": log(jumps[3::8].mean(), 0.05) - log(jumps[1::4].mean(), 0.05),
    } | _by_band(
        "detail",
        {
            "chroma_added": np.arcsinh(3 * (_energy(chroma[0]) - _energy(chroma[1])).mean(0))[:3],
            "chroma_error": _energy(chroma[0] - chroma[1]).mean(0)[:3],
        },
    )

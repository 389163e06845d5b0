"""Turning any colour mode, bit depth or transparency into 8-bit sRGB."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

FLAT_RANGE = 3
NARROW_16_BIT_RANGE = 1 << 14
DEEP_GREY_MODES = {"I", "F", "I;16", "I;16B", "I;16L", "I;16N"}


def to_srgb(image: Image.Image) -> tuple[Image.Image, list[str]]:
    """The RGB image, and notes on whatever a viewer might have done otherwise."""
    notes: list[str] = []
    if image.mode in DEEP_GREY_MODES:
        image = _from_deep_grey(image, notes)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    rgb = _apply_profile(image, notes)
    if alpha is not None and alpha.getextrema() != (255, 255):
        rgb = _lay_on_background(rgb, alpha, notes)
    return rgb, notes


def is_flat(image: Image.Image) -> bool:
    """Whether an RGB image is one colour, give or take compression noise."""
    return all(high - low <= FLAT_RANGE for low, high in image.getextrema())  # type: ignore[misc]


def to_8_bits(values: NDArray, notes: list[str]) -> NDArray[np.uint8]:
    """Scanners and sensors often use a sliver of the 16-bit range, which would come out flat unless stretched."""
    levels = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = float(levels.min()), float(levels.max())
    if low >= 0 and high <= 0xFFFF and (high - low >= NARROW_16_BIT_RANGE or high == low):
        low, high = 0, 0xFFFF
    else:
        notes.append(f"levels {low:g} to {high:g} stretched to the full range")
    return np.rint((levels - low) * (255 / (high - low or 1))).astype(np.uint8)


def _from_deep_grey(image: Image.Image, notes: list[str]) -> Image.Image:
    values = np.asarray(image)
    grey = Image.fromarray(to_8_bits(values, notes))
    if (key := image.info.get("transparency")) is not None:
        grey.putalpha(Image.fromarray(values != key).convert("L"))
    return grey


def _apply_profile(image: Image.Image, notes: list[str]) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            name = (source.profile.profile_description or "").strip()
            if source.profile.xcolor_space.strip() == image.mode and "srgb" not in name.casefold():
                image = (
                    ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
                )
                notes.append("converted from its colour profile to sRGB")
        except OSError, ImageCms.PyCMSError:
            notes.append("its colour profile is damaged and was ignored")
    return image if image.mode == "RGB" else image.convert("RGB")


def _lay_on_background(rgb: Image.Image, alpha: Image.Image, notes: list[str]) -> Image.Image:
    """White, unless the picture is itself white and would vanish."""
    for background in ("white", "black"):
        laid = Image.composite(rgb, Image.new("RGB", rgb.size, background), alpha)
        if not is_flat(laid):
            break
    notes.append(f"transparency laid on {background}")
    return laid

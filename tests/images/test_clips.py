import os
import socket
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from phototrace.images import ImageFile, Skipped, load_photo, try_load_photo, video
from phototrace.images.clips import MAX_DISTINCT, distinct_frames
from phototrace.provenance.copies import split_copies
from support import encoded, sample

SIZE = (160, 120)
TITLE, *SCENES = (sample(name).resize(SIZE) for name in ("coins", "coffee", "chelsea", "rocket"))


def animation(frames, file_format="GIF"):
    first, *rest = (frame.copy() for frame in frames)
    return ImageFile("clip", encoded(first, file_format, save_all=True, append_images=rest, duration=500))


def write_video(path, frames, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, SIZE)
    for frame in frames:
        writer.write(cv2.cvtColor(np.asarray(frame), cv2.COLOR_RGB2BGR))
    writer.release()
    return ImageFile(path.name, path)


def shows(pixels, picture):
    return np.abs(pixels.astype(int) - np.asarray(picture)).mean() < 8


@pytest.mark.parametrize("file_format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_is_its_distinct_frames(file_format):
    frames = distinct_frames(load_photo(animation([TITLE, SCENES[0], TITLE, SCENES[1]], file_format)))
    assert [frame.seconds for frame in frames] == [0, 0.5, 1.5]
    assert all(shows(frame.pixels, one) for frame, one in zip(frames, [TITLE, *SCENES[:2]], strict=True))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("a.mov", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")]
)
def test_a_video_loads_as_its_first_frame_with_detail(tmp_path, name, codec):
    shots = [shot for shot in (Image.new("RGB", SIZE), *SCENES) for _ in range(20)]
    file = write_video(tmp_path / name, shots, codec)
    for source in (file, ImageFile("upload", file.read())):
        photo = load_photo(source)
        assert photo.is_clip and shows(photo.pixels, SCENES[0])
        assert [(frame.seconds, frame.pixels.shape) for frame in distinct_frames(photo, 80)] == [
            (seconds, (60, 80, 3)) for seconds in (2, 4, 6)
        ]
    assert not any(name in os.environ for name in video.FFMPEG_SETTINGS)


def test_a_phone_video_is_turned_upright(tmp_path):
    content = bytearray(write_video(tmp_path / "a.mp4", [SCENES[0]] * 3).read())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 1 << 16, 0, -(1 << 16), 0)
    photo = load_photo(ImageFile("turned", bytes(content)))
    assert (photo.width, photo.height) == SIZE[::-1]
    assert shows(photo.pixels, SCENES[0].transpose(Image.Transpose.ROTATE_270))


def test_a_long_moving_shot_is_thinned_but_a_brief_cut_stays(tmp_path):
    pan = [sample().crop((x, 100, x + SIZE[0], 100 + SIZE[1])) for x in range(0, 300, 3)]
    frames = distinct_frames(load_photo(write_video(tmp_path / "a.mp4", [*pan[:50], SCENES[2], *pan[50:]])))
    assert len(frames) == MAX_DISTINCT
    assert frames[-1].seconds > 9
    assert [frame.seconds for frame in frames if shows(frame.pixels, SCENES[2])] == [5]


def test_stills_and_pages_are_not_clips():
    for file in (ImageFile("still", encoded(TITLE, "GIF")), animation(SCENES, "TIFF")):
        photo = load_photo(file)
        assert (photo.is_clip, distinct_frames(photo)) == (False, [])


def test_clips_with_one_title_card_are_not_copies():
    photos = [load_photo(animation([TITLE, scene])) for scene in (SCENES[0], SCENES[1], SCENES[0])]
    distinct, copies = split_copies(photos)
    assert (sorted(distinct), [link.ends for link in copies]) == ([0, 1], [(0, 2)])


@pytest.mark.parametrize("sniffed", [True, False], ids=["as shipped", "had it passed for a video"])
def test_a_playlist_leads_to_no_other_file_or_address(tmp_path, monkeypatch, sniffed):
    write_video(tmp_path / "private.avi", SCENES, "MJPG")
    monkeypatch.chdir(tmp_path)
    if not sniffed:
        monkeypatch.setattr("phototrace.images.formats.is_video", lambda start: True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        for playlist in (hls, "ffconcat version 1.0\nfile private.avi\n"):
            assert isinstance(try_load_photo(ImageFile("clip.mp4", playlist.encode())), Skipped)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

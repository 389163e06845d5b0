import pytest

from phototrace.commonsense.check import hub_models
from phototrace.commonsense.similarity import embed_words, word_model
from phototrace.models.backbone import load_backbone
from phototrace.models.hub import model_folder
from ray_support import family, recording_proxy, survivors
from serve_support import serving

QUICK_TO_SCALE = {
    "embedding": {"max_replicas": 2, "max_requests": 8, "downscale_seconds": 2},
    "captioner": {"downscale_seconds": 2},
}


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """One server, with a home of its own, for every test that leaves it running."""
    embed_words(["dog"])  # The models are downloaded now, since the server is to ask for nothing.
    load_backbone()
    for name in set(hub_models()) - {word_model()}:
        model_folder(name)
    folder = tmp_path_factory.mktemp("server")
    with pytest.MonkeyPatch.context() as patch, recording_proxy() as (proxy, requests):
        patch.setenv("PHOTOTRACE_HOME", str(folder / "home"))
        patch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
        with serving(folder, QUICK_TO_SCALE, proxy) as started:
            yield started
            processes = [one for one in family(started.process.pid) if "ray" in " ".join(one.cmdline())]
        assert started.process.returncode == 0
        assert survivors(processes) == []
        assert requests == []
        assert "Traceback" not in started.log.read_text()

"""Fails by name when a release of Ray or Streamlit changes a private part that phototrace leans on."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = [path for root in ROOT.glob("*/phototrace*") for path in root.rglob("*.py")]
STATE, TRAIN = "ray._private.state:state", "ray.train.v2._internal"
# Each part, and words that its source must hold for our use of it to have an effect.
PARTS = {
    "ray._private.auto_init_hook": ["if enable_auto_connect"],
    "ray._private.ray_constants:ENABLE_RAY_CLUSTER": [],
    "ray._private.authentication_test_utils:reset_auth_token_state": [],
    "ray._private.worker:print_to_stdstream": ['"is_err"'],
    "ray._private.node:Node.start_head_processes": ["self.start_api_server("],
    "ray._private.node:Node.__init__": ["shutdown_at_exit", "spawn_reaper"],
    "ray._private.parameter:RayParams": ["no_monitor", "include_log_monitor", "gcs_address"],
    "ray._private.services:start_raylet": ["ray._private.utils.get_dashboard_dependency_error()"],
    "ray._private.accelerators.accelerator": ['"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"'],
    f"{STATE}._connect_and_get_accessor": [],
    f"{STATE}.get_cluster_config": [],
    "ray.core.generated.gcs_pb2:PlacementGroupTableData.CREATOR_ACTOR_DEAD_FIELD_NUMBER": [],
    "ray._common.network_utils:build_address": [],
    "ray._common.tls_utils:add_port_to_grpc_server": [],
    "ray.serve._private.replica": [" add_port_to_grpc_server("],
    "ray.train.torch:TorchTrainer._register_sigint_handler": ["signal.SIGINT"],
    "ray.train.torch:TorchTrainer._create_default_callbacks": ["DatasetsCallback", "PlacementGroupCleanerCallback"],
    f"{TRAIN}.exceptions:WorkerGroupStartupTimeoutError": [],
    f"{TRAIN}.exceptions:UserExceptionWithTraceback": ["_base_exc"],
    "streamlit.web.bootstrap:load_config_options": ["flag_options"],
}


@pytest.mark.parametrize("name", PARTS)
def test_the_private_part_is_as_it_was(name):
    part = resolve_name(name)
    for words in PARTS[name]:
        assert words in inspect.getsource(part), f"{name} has changed: mend ray_internals or streamlit_internals"


def test_the_elements_that_the_style_sheet_names_are_still_streamlits():
    import streamlit

    styled = set(
        re.findall(r'testid="(\w+)"', (ROOT / "dashboards/phototrace_dashboards/assets/style.css").read_text())
    )
    assert styled
    for script in Path(streamlit.__file__).with_name("static").rglob("*.js"):
        code = script.read_text()
        styled = {name for name in styled if name not in code}
    assert styled == set()


def test_no_other_module_imports_private_parts():
    private = re.compile(r"(from|import) (ray[\w.]*\._|ray\.core|streamlit\.(web|runtime))")
    assert {path.stem for path in SOURCES if private.search(path.read_text())} == {
        "ray_internals",
        "streamlit_internals",
    }

import os
import time

import pytest
import ray

from phototrace.errors import InputError
from phototrace_app.compute.cluster import capacity, require
from phototrace_app.compute.spread import spread
from ray_support import family, loopback_cluster, open_beyond_loopback


@pytest.fixture(scope="module")
def nodes():
    with loopback_cluster() as started:
        yield started


def test_more_than_the_cluster_can_have_is_refused(nodes):
    require(2)
    assert capacity(0.5) == 4
    with pytest.raises(InputError, match=r"3 worker.*room for 2"):
        require(3)
    with pytest.raises(InputError, match="room for 0"):
        require(1, cpus=2)  # There are two cores, but not on one node.
    with pytest.raises(InputError, match="0 GPUs in all"):
        list(spread(str, [1], gpus=1))


def test_an_item_that_fails_or_crashes_is_reported_and_the_rest_go_on(nodes, capsys):
    def work(number):
        if number == 2:
            os._exit(1)
        return 6 // number

    outcomes = {outcome.item: outcome for outcome in spread(work, iter(range(4)))}
    assert [outcomes[number].value for number in range(4)] == [None, 6, None, 2]
    assert outcomes[0].error.startswith("ZeroDivisionError")
    assert outcomes[2].error.startswith("its worker died 4 times")
    assert capsys.readouterr().out == ""
    assert open_beyond_loopback(family(os.getpid())) == []


def test_cores_reserved_by_a_killed_actor_are_freed(nodes):
    @ray.remote(num_cpus=0)
    class Holder:
        def hold(self):
            ray.util.placement_group([{"CPU": 1}] * 2).wait(60)

    holder = Holder.remote()
    ray.get(holder.hold.remote())
    ray.kill(holder)
    assert ray.get(ray.remote(lambda: "ran").remote(), timeout=60) == "ran"


def test_losing_a_node_loses_and_doubles_nothing(nodes):
    def work(_):
        time.sleep(0.2)
        return ray.get_runtime_context().get_node_id()

    outcomes = []
    for outcome in spread(work, range(60)):
        outcomes.append(outcome)
        if nodes.nodes and len({done.value for done in outcomes}) == 2:
            nodes.kill_node()
    assert not nodes.nodes
    assert sorted(outcome.item for outcome in outcomes) == list(range(60))
    assert not any(outcome.error for outcome in outcomes)

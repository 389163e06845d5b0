"""From region sets to a registered DenseCap, and to the rules that its captions give."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from phototrace.captioning.densecap.architecture import ARCHITECTURES, KIND, SIGLIP
from phototrace.captioning.densecap.vocabulary import Vocabulary
from phototrace.captioning.densecap.weights import load_network, save_network, start_network
from phototrace.captioning.genome.reading import RegionSet
from phototrace.commonsense.rules import Kind
from phototrace.errors import InputError
from phototrace.images import ImageFile, load_photo
from phototrace.models.folder import read_card
from phototrace.progress import Progress
from phototrace.tables import read_lines
from phototrace_app.checking.rule_sets import check_name
from phototrace_app.compute.cluster import cluster
from phototrace_app.runs import storage_folder
from phototrace_db.runs import Run
from phototrace_training.densecap.config import DenseCapConfig
from phototrace_training.densecap.corpus import Corpus, build_corpus
from phototrace_training.densecap.index import RegionIndex, build_index
from phototrace_training.densecap.loop import train_on_worker
from phototrace_training.densecap.rules import store_rules
from phototrace_training.job import Job
from phototrace_training.launch import run_training
from phototrace_training.resources import Resources

USUAL_PHOTOS = 500
"""The mean of so many photos' vectors stands for what all photos share."""


@dataclass(frozen=True)
class Lesson:
    """What a run learns from. With a `base` model it fine-tunes, and `regions` are forgeries."""

    regions: RegionSet
    base: Path | None = None
    genuine: RegionSet | None = None
    """Shown in turn with the forgeries, so that the model does not come to call everything odd."""
    rule_set: str = "densecap"
    captions: Path | None = None
    """A caption a line, without images, for a new siglip network."""

    @property
    def kind(self) -> Kind:
        return "abnormal" if self.base else "normal"

    def check(self, config: DenseCapConfig) -> None:
        check_name(self.rule_set)
        learns_text = config.network == "siglip" and not self.base
        if learns_text != bool(self.captions) or ((config.text_batch or config.things) and not learns_text):
            raise InputError("--preset siglip needs --captions; no other run takes them, or text_batch or things")
        if self.genuine and not self.base:
            raise InputError("--genuine is for fine-tuning; give --finetune too")
        genuine, forged = (self.genuine, self.regions) if self.base else (self.regions, None)
        if genuine and genuine.origin.content == "forged":
            raise InputError(f"{genuine.file.parent} holds forgeries, which are not normal; use them with --finetune")
        if forged and forged.origin.content == "genuine":
            raise InputError(f"{forged.file.parent} holds genuine photos, but --finetune makes each caption abnormal")


def train_densecap(
    lesson: Lesson, config: DenseCapConfig, job: Job, tell: Callable[[str], None] = lambda _: None
) -> Run:
    """`tell` hears what was read and left out, and which rules were stored."""
    lesson.check(config)
    base = read_card(lesson.base, KIND) if lesson.base else None
    if base and base.network != config.network:
        raise InputError(f"{base.id} is a {base.network} network, and cannot be fine-tuned as a {config.network} one")
    storage = storage_folder(job.storage)
    with cluster(), _scratch(storage) as scratch:
        resources = Resources.settle(job.workers, job.cpus, job.gpus)
        sets, indexes = [one for one in (lesson.regions, lesson.genuine) if one], list[RegionIndex]()
        for one in sets:
            indexes.append(build_index(one, scratch / f"regions-{len(indexes)}.jsonl", job.progress))
            tell(f"{one.file.parent}: {one.counts}")
        if lesson.captions:
            corpus = build_corpus(read_lines(lesson.captions), SIGLIP.phrases, config.things)
            tell(store_rules(corpus.normal_captions, lesson.captions, "normal", lesson.rule_set, "", job.progress))
            tell(_prepare_from_text(corpus, config, indexes[0], scratch / "start", job.progress))
        else:
            tell(prepare_start(lesson.base, config, indexes[0].words, scratch / "start"))
        notes: dict[str, Any] = (job.notes or {}) | {"base": base and base.id, "rule_set": lesson.rule_set}
        notes["data"] = [{"labels": one.origin.labels, **one.counts.model_dump(exclude={"examples"})} for one in sets]
        credit = "; ".join(filter(None, (notes.get("credit"), lesson.regions.origin.labels)))
        tell(store_rules(indexes[0].captions, lesson.regions.file, lesson.kind, lesson.rule_set, credit, job.progress))
        loop = partial(train_on_worker, config, scratch / "start", indexes, notes)
        data = " ".join([read_card(scratch / "start").id, *(index.fingerprint for index in indexes)])
        return run_training(
            KIND, loop, config.model_dump(mode="json"), data, resources, storage, job.fresh, job.progress
        )


def prepare_start(base: Path | None, config: DenseCapConfig, words: Counter[str], folder: Path) -> str:
    """Saves the network that every worker starts from, so that only this machine needs the model hub."""
    torch.manual_seed(config.seed)
    if base:
        network = load_network(base)
        network.learn_words(network.vocabulary.grown(words, config.min_word_count))
    else:
        vocabulary = Vocabulary().grown(words, config.min_word_count)
        if len(vocabulary) == len(Vocabulary()):
            raise InputError(f"no word occurs {config.min_word_count} times; add captions or lower min_word_count")
        network = start_network(ARCHITECTURES[config.network], vocabulary, config.backbone_weights)
    save_network(network, folder, {})
    rare = sum(word not in network.vocabulary for word in words)
    return f"{len(words) - rare:,} different words are learnt, and {rare:,} rare ones become unknown"


def _prepare_from_text(
    corpus: Corpus, config: DenseCapConfig, index: RegionIndex, folder: Path, progress: Progress
) -> str:
    from phototrace_training.densecap.text_start import start_from_text

    torch.manual_seed(config.seed)
    paths = (index.image(number).path for number in range(min(len(index), USUAL_PHOTOS)))
    photos = (load_photo(ImageFile(path.name, path), SIGLIP.side).pixels for path in paths)
    save_network(start_from_text(SIGLIP, corpus, photos, folder, progress), folder, {})
    return f"{len(corpus.weights):,} captions of {len(corpus.names):,} things are learnt from their text"


@contextmanager
def _scratch(storage: Path) -> Iterator[Path]:
    try:
        storage.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="densecap-input-", dir=storage) as folder:
            Path(folder).chmod(0o755)  # Workers on other nodes may run as another user.
            yield Path(folder)
    except OSError as error:
        raise InputError(f"cannot write under {storage}: {error.strerror}") from error

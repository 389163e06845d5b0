"""Content Credentials, read by the C2PA project's library with every request turned off."""

import io
import json
import os
import re
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from phototrace.errors import InputError
from phototrace.images.claims.tags import as_text
from phototrace.images.files import ImageFile

if TYPE_CHECKING:
    import c2pa

OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}
ABOUT_THE_SIGNER = (
    "signingCredential.untrusted", "signingCredential.expired", "signingCredential.ocsp",
    "claimSignature.outsideValidity", "timeStamp.", "cawg.",
)  # fmt: skip
"""The library calls a file invalid for these, though its content is as signed."""
MAX_INGREDIENTS = 200


class Action(BaseModel, frozen=True):
    action: str
    tool: str | None = None
    description: str | None = None


class Manifest(BaseModel, frozen=True):
    """One signed statement. Its fields are empty where there is none."""

    id: str | None = None
    title: str | None = None
    signer: str | None = None
    signed: str | None = None
    """When, by a time stamp."""
    tool: str | None = None
    actions: tuple[Action, ...] = ()
    source_types: tuple[str, ...] = ()
    ingredients: tuple[Ingredient, ...] = ()
    thumbnail: bytes | None = Field(default=None, exclude=True, repr=False)


class Ingredient(Manifest, frozen=True):
    relationship: str
    """`parentOf`, `componentOf` or `inputTo`."""
    hash: str | None = None
    """Of its file, in base64, where the signer gave it."""


class Credentials(Manifest, frozen=True):
    state: Literal["none", "intact", "broken", "remote"] = "none"
    """Only whether the content is as signed. Anyone can sign anything."""
    problems: tuple[str, ...] = ()
    trusted: bool | None = None
    """Whether the signature is by a signer on the trust list. None without a list."""
    expires: datetime | None = None
    expired: bool | None = None
    """Whether the signer's certificate has expired by now."""
    address: str | None = None
    """Where remote credentials are held. It is never fetched."""


def read_credentials(file: ImageFile, trust_list: str | None = None) -> Credentials:
    """`trust_list` is certificates in PEM: signers, or the authorities that vouch for them."""
    import c2pa

    context = _context(trust_list)
    try:
        with file.open() as stream, c2pa.Reader(None, stream, context=context) as reader:
            return _Store(reader).credentials(trust_list is not None)
    except c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported:
        return Credentials()
    except (c2pa.C2paError, ValueError, LookupError, TypeError, AttributeError) as error:
        if remote := re.match(r"Remote.*? url (.*)", str(error), re.DOTALL):
            return Credentials(state="remote", address=as_text(remote[1]))
        # The library also fails on damage that has nothing to do with credentials.
        if b"jumdc2pa" not in file.read():
            return Credentials()
        return Credentials(state="broken", problems=(f"they cannot be read ({as_text(error)[:200]})",))


def read_trust_list(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else Path(path).read_text(errors="replace")


@lru_cache(maxsize=4)
def _context(trust_list: str | None) -> c2pa.Context:
    import c2pa

    if trust_list is None:
        return c2pa.Context.from_dict(OFFLINE)
    try:
        if "-----BEGIN CERTIFICATE-----" not in trust_list:
            raise ValueError
        anchors = {"trust_anchors": trust_list, "allowed_list": trust_list, "trust_kind": "manifest"}
        return c2pa.Context.from_dict(OFFLINE | {"trust": {"anchors": [anchors]}})
    except (c2pa.C2paError, ValueError) as error:
        raise InputError("a trust list must hold certificates in PEM") from error


class _Store:
    """A file's manifests. Its ingredients may repeat, so they are counted as they are unfolded."""

    def __init__(self, reader: c2pa.Reader) -> None:
        self.reader, self.report, self.room = reader, json.loads(reader.json()), MAX_INGREDIENTS

    def credentials(self, has_trust_list: bool) -> Credentials:
        active, results = self.report["active_manifest"], self.report["validation_results"]
        own = results["activeManifest"]
        deltas = [one for delta in results.get("ingredientDeltas", ()) for one in delta["validationDeltas"]["failure"]]
        faults = [one for one in own["failure"] + deltas if not one["code"].startswith(ABOUT_THE_SIGNER)]
        codes = {one["code"] for one in own["success"] + own["failure"]}
        trusted = "signingCredential.trusted" in codes and "claimSignature.mismatch" not in codes
        expires = self._expiry(active)
        return Credentials(
            **self._manifest(active),
            state="broken" if faults else "intact",
            problems=tuple(dict.fromkeys(_problem(one["code"]) for one in faults)),
            trusted=trusted if has_trust_list else None,
            expires=expires,
            expired=expires < datetime.now(UTC) if expires else None,
        )

    def _manifest(self, label: str | None) -> dict[str, Any]:
        manifest = self.report["manifests"].get(label, {})
        signature = manifest.get("signature_info", {})
        assertions = [one for one in manifest.get("assertions", ()) if isinstance(one.get("data"), dict)]
        lists = [one["data"].get("actions", ()) for one in assertions if one["label"].startswith("c2pa.actions")]
        actions = [action for listed in lists for action in listed]
        signer = dict.fromkeys(signature[part] for part in ("issuer", "common_name") if signature.get(part))
        return {
            "id": _text(label),
            "title": _text(manifest.get("title")),
            "signer": _text(list(signer)),
            "signed": _text(signature.get("time")),
            "tool": _tool(next(iter(manifest.get("claim_generator_info", ())), manifest.get("claim_generator"))),
            "actions": [_action(one) for one in actions],
            "source_types": _source_types([*actions, *(one["data"] for one in assertions)]),
            "thumbnail": self._thumbnail(manifest),
            "ingredients": [self._ingredient(one) for one in manifest.get("ingredients", ()) if self.room > 0],
        }

    def _ingredient(self, entry: dict[str, Any]) -> Ingredient:
        self.room -= 1
        own = self._manifest(entry.get("active_manifest"))
        stated: dict[str, Any] = {"title": _text(entry.get("title")), "thumbnail": self._thumbnail(entry)}
        return Ingredient(
            **own | {name: value for name, value in stated.items() if value},
            relationship=as_text(entry.get("relationship", "componentOf")),
            hash=_text(entry.get("hash")),
        )

    def _thumbnail(self, entry: dict[str, Any]) -> bytes | None:
        import c2pa

        try:
            self.reader.resource_to_stream(entry["thumbnail"]["identifier"], content := io.BytesIO())
        except KeyError, c2pa.C2paError:
            return None
        return content.getvalue()

    def _expiry(self, label: str) -> datetime | None:
        import c2pa

        try:
            manifests = {one["label"]: one for one in json.loads(self.reader.crjson())["manifests"]}
            return datetime.fromisoformat(manifests[label]["signature"]["certificateInfo"]["validity"]["notAfter"])
        except KeyError, c2pa.C2paError:
            return None


def _problem(code: str) -> str:
    if re.fullmatch(r"assertion\.(data|boxes|bmff)Hash\.mismatch", code):
        return "the file was changed after it was signed"
    return "the signature does not match" if code == "claimSignature.mismatch" else f"they fail the check {code}"


def _action(entry: dict[str, Any]) -> Action:
    name = as_text(entry["action"])
    return Action(action=name, tool=_tool(entry.get("softwareAgent")), description=_text(entry.get("description")))


def _source_types(entries: list[dict[str, Any]]) -> list[str]:
    """An action may have one, and so may an assertion of IPTC metadata."""
    values = (value for entry in entries for key, value in entry.items() if key.lower().endswith("digitalsourcetype"))
    return list(dict.fromkeys(map(as_text, values)))


def _tool(agent: object) -> str | None:
    return _text(f"{agent.get('name', '')} {agent.get('version') or ''}" if isinstance(agent, dict) else agent)


def _text(value: object) -> str | None:
    return as_text(value) if value else None

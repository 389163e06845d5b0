"""The JSON graphs that NIST uses for journals and system output, and that a case's truth.json follows."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, model_validator

from phototrace.errors import InputError, first_problem
from phototrace.tables import read_lines


class FileNode(BaseModel):
    file: str
    confidence: float | None = Field(default=None, alias="nodeConfidenceScore")


class RankedNode(BaseModel):
    file: str
    confidence: float = Field(alias="nodeConfidenceScore", allow_inf_nan=False)


class JournalNode(BaseModel):
    id: str
    nodetype: str | None = None


class DocumentLink(BaseModel):
    """`source` and `target` are positions in the nodes, not ids."""

    source: NonNegativeInt
    target: NonNegativeInt
    op: str = ""
    confidence: float | None = Field(default=None, alias="relationshipConfidenceScore")


class Document[NodeT: BaseModel](BaseModel):
    nodes: list[NodeT]
    links: list[DocumentLink] = []

    @model_validator(mode="after")
    def _links_join_nodes(self) -> Self:
        for number, link in enumerate(self.links):
            if (end := max(link.source, link.target)) >= len(self.nodes):
                raise ValueError(f"link {number} names node {end}, but positions start at 0 among {len(self.nodes)}")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json("".join(read_lines(path)))
        except ValidationError as error:
            raise InputError(f"{path}: {first_problem(error)}") from error

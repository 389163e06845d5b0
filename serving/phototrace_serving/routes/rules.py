"""Normal and Abnormal Rules. A change counts from the next check, on every replica.

The workflows are imported on first use, since NLTK would add seconds to the service's start.
"""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from phototrace.commonsense.rules import DEFAULT_SET, Kind, Rule, RuleSet
from phototrace_db.rule_changes import AddedRule
from phototrace_serving.routes.common import Limit, Offset, Words
from phototrace_serving.tasks import TEXT, SetName

router = APIRouter(prefix="/v1", tags=["rules"])


class StatedRule(BaseModel, extra="forbid"):
    text: str = Field(min_length=1, max_length=500, pattern=TEXT, examples=["a shark in the desert"])
    kind: Kind
    rule_set: SetName = DEFAULT_SET


@router.get("/rule-sets")
def list_rule_sets() -> list[RuleSet]:
    from phototrace_app.checking import rules

    return rules.list_sets()


@router.get("/rules")
def search_rules(
    search: Words = "", kind: Kind | None = None, rule_set: SetName = DEFAULT_SET, limit: Limit = 50, offset: Offset = 0
) -> list[Rule]:
    from phototrace_app.checking import rules

    return rules.search_rules(search, kind, rule_set, limit, offset)


@router.post("/rules", status_code=201)
def add_rule(rule: StatedRule) -> AddedRule:
    """Answers with the rule as it was standardised, and says if it replaced its opposite."""
    from phototrace_app.checking import rules

    return rules.add_rule(rule.text, rule.kind, rule.rule_set)


@router.delete("/rules", status_code=204)
def remove_rule(rule: Annotated[StatedRule, Query()]) -> None:
    from phototrace_app.checking import rules

    rules.remove_rule(rule.text, rule.kind, rule.rule_set)

"""The audit of a Bayesian network on a table of cases."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from calibrant.auditing.networks import NetworkAudit, with_contradictions
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.bayesnet import Network
from calibrant.bayesnet.cases.table import Cases, checked_cases, count_column, node_columns, state_names
from calibrant.bayesnet.classifier import NodePredictor, node_forecast
from calibrant.bayesnet.dependence import design_effect, with_groups
from calibrant.bayesnet.inference.batches import run_cases
from calibrant.core.arrays import Floats
from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.core.wording import counted, listing
from calibrant.models.table_sample import Name, Roles
from calibrant.tables import Selection, find_column, find_columns, select_columns
from calibrant.workflows.audit.classes import ClassProcedure, class_settings, with_checked_repair
from calibrant.workflows.audit.request import Request


class _CaseSample(Sample):
    def with_copies_grouped(self, inputs: Inputs = None) -> Self:
        """Nodes have few states, so equal cases are to be expected. `with_groups` tells which are copies."""
        return self


def audit_cases(frame: pd.DataFrame, network: Network, request: Request) -> NetworkAudit:
    """Audit the posteriors of the target given the other nodes, check a repair, and test the table rows."""
    roles, index = request.roles, network.layout.index
    if request.classes.probability or request.classes.sets or request.compare or request.limits:
        raise InputError(
            "A network makes its own probabilities. Leave out --probability, --sets and the like."
        )
    cases = checked_cases(network, frame)
    run_cases(network, cases).checked()
    columns = node_columns(network, frame.columns)
    target = _target_node(network, frame, columns, roles.target)
    known = set(frame.columns if roles.features is None else find_columns(frame, roles.features))
    known -= {*find_columns(frame, roles.exclude), columns[target], count_column(frame, columns.values())}
    evidence = {node: column for node, column in columns.items() if column in known}

    notes: list[str] = []
    if roles.group is None and not roles.independent:
        cases, notes = with_groups(network, frame, cases)
    cases = _one_by_one(cases)
    as_given = frame.iloc[cases.positions].reset_index(drop=True)
    states = state_names(network, cases)
    tidy = as_given.assign(**{column: states[node] for node, column in columns.items()})
    chosen = _select(tidy, columns[target], known - set(columns.values()), roles)
    audited = cases.take(chosen.rows)

    def inputs(table: pd.DataFrame) -> pd.DataFrame:
        findings = table.loc[chosen.rows, list(evidence.values())].set_axis(list(evidence), axis="columns")
        return pd.concat([findings.reset_index(drop=True), chosen.X], axis="columns")

    weight = audited.counts * (1 if chosen.weights is None else chosen.weights)
    X = inputs(tidy) if evidence or chosen.X.shape[1] else None
    groups = audited.groups if chosen.groups is None else chosen.groups
    sample = _CaseSample.of(X, chosen.y, sample_weight=weight, groups=groups, time=chosen.time)
    settings = class_settings(tidy.iloc[chosen.rows], request)
    request.progress(f"Looking for where and why the posteriors fail, on {counted(len(sample), 'case')}")
    unknown = [index[node] for node in columns if node not in evidence]
    stated = node_forecast(network, audited.without(unknown), index[target])
    result = replace(audit_classes(sample, stated, settings), target=target, n_dropped=chosen.n_dropped)
    if evidence:
        # The saved repair will meet cells as people write them, so it learns from those.
        procedure = ClassProcedure(
            NodePredictor.of(network, target, list(evidence)), False, stated.classes, settings
        )
        result = with_checked_repair(result, procedure, replace(sample, X=inputs(as_given)), request)
    elif request.keep_model:
        raise InputError("There is no repair to save: no other node has a column. Add the findings.")

    request.progress("Testing the rows of the tables")
    if groups is not None or chosen.weights is not None or chosen.time is not None:
        cases = audited.take(sample.positions)
        by_time = design_effect(replace(cases, groups=sample.dependence.stretches))
        cases = cases.counted(_worth(sample) / by_time)
    result = replace(result, notes=(*result.notes, *notes, *chosen.notes))
    return with_contradictions(result, network, cases, request.random_state)


def _target_node(network: Network, frame: pd.DataFrame, columns: dict[str, str], target: Name) -> str:
    if str(target) in columns:
        return str(target)
    if target in network.nodes:
        raise InputError(f"The cases have no column for {target!r}, so it cannot be checked. Name another.")
    column = find_column(frame, target)
    for node, own in columns.items():
        if own == column:
            return node
    raise InputError(
        f"Column {column!r} is not a node of the network. Name {listing(list(columns), 20, 'or')}."
    )


def _one_by_one(cases: Cases) -> Cases:
    """A row that stands for several cases is that many independent ones, not one of greater weight."""
    if (cases.counts == 1).all() or (cases.counts % 1).any() or cases.counts.sum() > BUDGET.trained:
        return cases.counted(cases.counts)
    repeated = cases.take(np.repeat(np.arange(len(cases)), cases.counts.astype(int)))
    return repeated.counted(np.ones(len(repeated)))


def _select(frame: pd.DataFrame, target: str, inputs: set[str], roles: Roles) -> Selection:
    """The cases that observe the target. Nodes are no `inputs` here, or a state NA might become a gap."""
    others = [column for column in frame.columns if column not in inputs]
    return select_columns(
        frame,
        target,
        exclude=others,
        group=roles.group,
        time=roles.time,
        weight=roles.weight,
        numeric_target=False,
    )


def _worth(sample: Sample) -> Floats:
    """What each case is worth in independent ones. A group counts as one, which errs on the safe side."""
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    worth = weight * weight.sum() / (weight @ weight)
    return worth if sample.groups is None else worth / np.bincount(sample.groups)[sample.groups]

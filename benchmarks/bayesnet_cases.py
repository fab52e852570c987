"""Random networks, evidence and demands, and slow reference answers. The tests use them too."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from calibrant.bayesnet import Network, Node
from calibrant.bayesnet.notation import assignment


def random_network(seed, n_nodes=7, most_states=3, zeros=0.0):
    random = np.random.default_rng(seed)
    nodes = []
    for k in range(n_nodes):
        parents = [nodes[p] for p in random.permutation(k)[: random.integers(1, 4)]]
        n_states = random.integers(2, most_states + 1)
        table = random.dirichlet(np.ones(n_states), [len(parent.states) for parent in parents])
        table[(random.random(table.shape) < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        table /= table.sum(axis=-1, keepdims=True)
        nodes.append(Node(f"N{k}", [f"s{j}" for j in range(n_states)], table, [p.name for p in parents]))
    return Network([nodes[k] for k in random.permutation(n_nodes)])


def sample(network, random):
    """A state for every node, drawn from the network, so that any part of it is possible evidence."""
    drawn = {}
    for number in network.layout.order:
        node = network.nodes[network.layout.names[number]]
        drawn[node.name] = random.choice(
            len(node.states), p=node.table[tuple(drawn[p] for p in node.parents)]
        )
    return {name: node.states[drawn[name]] for name, node in network.nodes.items()}


def leaves(network):
    parents = {parent for node in network.nodes.values() for parent in node.parents}
    return [name for name in network.nodes if name not in parents]


def random_question(network, random, observed=5):
    """An uncertain target, a state of it, and evidence on so many nodes, or "leaves"."""
    names = list(network.nodes)
    while True:
        case = sample(network, random)
        chosen = leaves(network) if observed == "leaves" else random.permutation(names)[:observed].tolist()
        evidence = {name: case[name] for name in chosen}
        for target in random.permutation([name for name in names if name not in evidence])[:10].tolist():
            if network.query(target, evidence)[case[target]] < 0.999:
                return target, case[target], evidence


def probability_text(target, state, evidence):
    given = ", ".join(assignment(*pair) for pair in evidence.items())
    return f"P({assignment(target, state)}{' | ' if given else ''}{given})"


def perturbed(network, random, spread=0.5):
    """A copy with each entry multiplied by log-normal noise."""
    values = network.values * np.exp(spread * random.normal(size=len(network.values)))
    rows = network.layout.row_of_entry
    return network.with_values(values / np.bincount(rows, values)[rows])


def feasible_demands(network, seed, count=20, observed=5, spread=0.5):
    """Demands that a perturbed copy meets: as text, and as (target, state, evidence, wanted)."""
    random = np.random.default_rng(seed)
    other = perturbed(network, random, spread)
    questions = [random_question(network, random, observed) for _ in range(count)]
    cases = [(*question, float(other.query(question[0], question[2])[question[1]])) for question in questions]
    return [f"{probability_text(*case[:3])} = {case[3]!r}" for case in cases], cases


def enumerated(network, targets, evidence, values=None):
    """P(targets, evidence) from the full joint table."""
    layout, operands = network.layout, []
    values = network.values if values is None else values
    for node, parents in enumerate(layout.parents):
        operands += [values[layout.span(node)].reshape(layout.shapes[node]), [*parents, node]]
    for name, seen in evidence.items():
        weights = 1.0 * (np.array(network.nodes[name].states) == seen) if isinstance(seen, str) else seen
        operands += [weights, [layout.index[name]]]
    return np.einsum(*operands, [layout.index[name] for name in targets])


def covaried(network, entries, new_values):
    """All entries, with some set and the rest of their rows scaled in proportion."""
    values, rows = network.values.copy(), network.layout.row_of_entry
    values[entries] = 0
    for row in set(rows[entries]):
        rest = (rows == row) & ~np.isin(np.arange(len(values)), entries)
        shares = values[rest] if values[rest].any() else np.ones(rest.sum())
        values[rest] = shares / shares.sum() * (1 - np.asarray(new_values)[rows[entries] == row].sum())
    values[entries] = new_values
    return values


def general_solver(network, cases, entries, weights, measure, n_starts, random):
    """The least Σ weight · change² that SLSQP finds over full joint tables. One entry per row."""
    origin = network.values[entries]

    def change(odds):
        return weights @ (odds - logit(origin) if measure == "log-odds" else expit(odds) - origin) ** 2

    def residuals(odds):
        values = covaried(network, entries, expit(odds))
        joints = [enumerated(network, [target], evidence, values) for target, _, evidence, _ in cases]
        states = [network.nodes[case[0]].states.index(case[1]) for case in cases]
        return np.array([j[k] / j.sum() - case[3] for j, k, case in zip(joints, states, cases, strict=True)])

    best = np.inf
    for attempt in range(n_starts):
        start = logit(origin) + (attempt > 0) * random.normal(0, 2, len(origin))
        constraints, bounds = {"type": "eq", "fun": residuals}, [(-20, 20)] * len(origin)
        found = minimize(change, start, method="SLSQP", bounds=bounds, constraints=constraints, tol=1e-10)
        if np.abs(residuals(found.x)).max() < 1e-7:
            best = min(best, found.fun)
    return best


def small_case(seed, spread=1.5):
    """A network, demands that some of its entries can meet, those entries, and their resistances."""
    random = np.random.default_rng(seed)
    network = random_network(seed, n_nodes=5)
    starts = network.layout.row_starts[:-1]
    entries = np.sort(random.permutation(starts)[:8])
    moved = expit(logit(network.values[entries]) + spread * random.normal(size=len(entries)))
    other = network.with_values(covaried(network, entries, moved))
    questions = [random_question(network, random, 2) for _ in range(1 + seed % 3)]
    cases = [(*question, float(other.query(question[0], question[2])[question[1]])) for question in questions]
    return network, cases, entries, random.choice([1.0, 1.0, 2.0, 5.0], len(entries))


def divergence(truth, network, cases):
    """KL(truth ‖ network) in nats per case, estimated on complete cases drawn from the truth."""
    return float((truth.log_likelihoods(cases) - network.log_likelihoods(cases)).mean())


def enumerated_counts(network, cases):
    """The E step from the full joint table: each entry's expected count."""
    layout, counts = network.layout, np.zeros(network.layout.size)
    for _, case in cases.iterrows():
        for node, name in enumerate(layout.names):
            joint = enumerated(network, [*network.nodes[name].parents, name], case.dropna().to_dict())
            counts[layout.span(node)] += joint.ravel() / joint.sum()
    return counts


def planted_row(network, random, reached=200, shift=0.3):
    """A copy with one row moved by `shift`, the row's name, and the cases of which `reached` reach it."""
    layout = network.layout
    while True:
        span = layout.row_span(layout.row_starts[random.integers(len(layout.row_starts) - 1)])
        row = network.values[span]
        given = layout.given(span.start)
        share = network.evidence_probability(given)
        if share > 0.02 and np.count_nonzero(row) > 1 and row.max() > shift:
            break
    values, largest = network.values.copy(), span.start + row.argmax()
    values[largest] -= shift
    values[random.choice([k for k in span.start + np.flatnonzero(row) if k != largest])] += shift
    return network.with_values(values), layout.row_name(span.start), round(reached / share)


def true_demands(network, random, count):
    """Posteriors of the network itself, as an expert who is right would state them."""
    questions = [random_question(network, random, 2) for _ in range(count)]
    return [f"{probability_text(*q)} = {float(network.query(q[0], q[2])[q[1]])!r}" for q in questions]

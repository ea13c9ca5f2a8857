"""Changes that break validity. Each must fail its tests, and its coverage rows if it names any.

A new bound gets an entry for every payment that it makes.
"""

from typing import NamedTuple


class Change(NamedTuple):
    name: str
    file: str  # below the package
    old: str
    new: str
    tests: str  # arguments for pytest
    coverage: str = ""  # bounds whose rows in the harness must each fail


CERTIFY, SELECT = "_inference/certificates/", "_inference/selection/"
TRANSDUCE, VOTE = "_inference/transduction/", "_inference/votes/"
METHOD = "tests/definitions/test_certify_methods.py -k "
MEANS, BEST_SET = "tests/definitions/test_means.py", "tests/definitions/test_best_set.py"
SELECTION, VOTES = "tests/definitions/test_selection.py", "tests/definitions/test_votes.py"
TRANSDUCTION = "tests/definitions/test_transduction.py"
GAFFKE, RACE = "tests/definitions/test_gaffke_and_clusters.py", "tests/definitions/test_race.py"
WIN_SHARE, THRESHOLD = "tests/definitions/test_win_share.py", "tests/definitions/test_threshold.py"
CLASSES = "tests/definitions/test_classes_bounds.py"
SEEN_ROWS = "tests/interfaces/test_seen_rows.py"
GIBBS_BOUNDS = "seeger maurer mcallester pinsker refined_pinsker bennett lambda catoni"
ALL_VOTES = "first_order tandem chebyshev_cantelli c_bound_tandem disagreement c_bound"


def each(prefix, names, suffix=""):
    return " ".join(prefix + name + suffix for name in names.split())


# fmt: off
CHANGES = [
    # The formulas
    Change("seeger without its KL", "bounds/_posterior.py",
           "kl_inverse(risk, seeger_limit(kl, n, delta), side)",
           "kl_inverse(risk, seeger_limit(0 * kl, n, delta), side)",
           METHOD + "seeger", "seeger seeger:draw split_kl split_prior recursive vote:tandem"),
    Change("seeger without its constant", "_numerics/terms.py", "np.log(2 * np.sqrt(n))", "0",
           METHOD + "seeger"),
    Change("mcallester without its KL", "bounds/_posterior.py", "(kl + np.log(4 * n)",
           "(0 * kl + np.log(4 * n)", METHOD + "mcallester", "mcallester"),
    Change("catoni without its KL", "bounds/_posterior.py", "-a * risk - (kl -",
           "-a * risk - (0 * kl -", METHOD + "catoni", "catoni"),
    Change("a budget that ignores its count", "_inference/core/_budget.py",
           "* share / among", "* share", METHOD + "with_a_grid", "localized_union best_set"),

    # Union bounds
    Change("occam: the size unpaid", CERTIFY + "_union.py", "-up(family.log_size)", "0.0",
           METHOD + "occam", "occam"),
    Change("occam: the prior unpaid", CERTIFY + "_union.py", "delta, log_prior[pick.indices[0]]",
           "delta, log_prior.max()", METHOD + "occam", "occam"),
    Change("localized union: the contenders unpaid", CERTIFY + "_union.py", "among=rivals",
           "among=1", METHOD + "localized_union", "localized_union gaffke"),
    Change("localized union: one-sided limits", CERTIFY + "_union.py", "2 * len(totals)",
           "len(totals)", METHOD + "localized_union"),
    Change("localized union: one step of the proof left out", CERTIFY + "_union.py",
           "binary, worst_winner, level)", "binary, best_risk, level)",
           METHOD + "localized_union"),
    Change("half sample: no shuffle", CERTIFY + "_half_sample.py",
           "request.rng.permutation(family.n)", "np.arange(family.n)", METHOD + "half_sample"),
    Change("half sample: the rivals unpaid", CERTIFY + "_half_sample.py", "(1 + total *",
           "(1 + 0 * total *", METHOD + "half_sample", "half_sample"),
    Change("compression: the descriptions unpaid", CERTIFY + "_union.py", "-up(log_descriptions)",
           "0.0", METHOD + "compression", "compression CertifiedThresholdClassifier"),
    Change("compression: the describing points counted", CERTIFY + "_union.py", "family.n - size",
           "family.n", METHOD + "compression"),
    Change("stumps: no descriptions", "classes/_cuts.py",
           "math.log(self._directions * self._values.size + 2)", "0.0",
           METHOD + "compression", "compression"),
    Change("intervals: no descriptions", "classes/_intervals.py",
           "math.log(sum(subsets) + sum(subsets[: 2 * self.k]))", "0.0",
           METHOD + "compression", "compression"),
    Change("conjunctions: no descriptions", "classes/_conjunctions.py",
           "math.log((self.n_points + 1) ** len(self._shape) + 1)", "0.0",
           METHOD + "compression", "compression"),
    Change("trees: no descriptions", "classes/_trees.py",
           "nodes * math.log(len(self._names) * self.n_points)", "0.0", CLASSES, "compression"),
    Change("trees: the cuts unpaid", "classes/_trees.py", "math.log(self.n_cuts)", "0.0", CLASSES,
           "CertifiedTreeClassifier"),
    Change("trees: the labels unpaid", "classes/_trees.py", "math.log(labels)", "math.log(2)",
           CLASSES),
    Change("trees: the cuts learnt from the rows that certify", "estimators/_classifiers.py",
           "_safe_indexing(table, aside)", "table", "tests/interfaces/test_estimators.py -k pays"),
    Change("rectangles: no descriptions", "classes/_rectangles.py",
           "math.log(self.n_points**4 + 1)", "0.0", CLASSES, "compression"),
    Change("half-planes: no descriptions", "classes/_half_planes.py",
           "math.log(self.n_points * (self.n_points - 1) + 2)", "0.0", CLASSES, "compression"),
    Change("certify: a list unpaid", CERTIFY + "_certify.py", "Request(part,",
           "Request(Budget(budget.delta),", METHOD + "list_of_classes", "occam"),
    Change("compare: the methods unpaid", CERTIFY + "_compare.py",
           "budget.split(names) if together else ", "", METHOD + "compare"),

    # Posteriors
    Change("Gibbs laws: KL 0 in the bound alone", CERTIFY + "_posteriors.py",
           "formula(energy, kl))", "formula(energy, 0))", METHOD + "without_a_grid", "seeger"),
    Change("Gibbs laws: KL 0", "_inference/families/_gibbs.py",
           "return np.maximum(exact_log_ratio(", "return 0 * np.maximum(exact_log_ratio(",
           METHOD + "without_a_grid",
           each("", GIBBS_BOUNDS + " catoni_2007") + " " + each("", GIBBS_BOUNDS, ":draw")),
    Change("catoni: the grid unpaid", CERTIFY + "_posteriors.py",
           "delta = request.budget.spend(EACH_LAMBDA, among=len(grid))",
           "delta = request.budget.spend(EACH_LAMBDA)", METHOD + "with_a_grid"),
    Change("catoni_2007: the grid unpaid", CERTIFY + "_posteriors.py",
           "level = request.budget.spend(EACH_LAMBDA, among=len(grid))",
           "level = request.budget.spend(EACH_LAMBDA)", METHOD + "catoni_2007"),
    Change("split_kl: KL 0", CERTIFY + "_posteriors.py", "family.n, delta, kl=kl)",
           "family.n, delta, kl=0)", METHOD + "split_kl", "split_kl"),
    Change("split_kl: delta for delta/2", "bounds/_recent.py", "seeger(plus, kl, n, delta / 2)",
           "seeger(plus, kl, n, delta)", METHOD + "split_kl"),
    Change("unexpected Bernstein: KL 0", CERTIFY + "_posteriors.py", "square, n, delta, kl=kl)",
           "square, n, delta, kl=0)", METHOD + "bernstein", "unexpected_bernstein"),
    Change("unexpected Bernstein: the grid unpaid", "bounds/_recent.py", " + np.log(size)", "",
           METHOD + "bernstein"),
    Change("localized: the grid unpaid", CERTIFY + "_localized.py", "among=self._betas.size",
           "among=len(self.lam)", METHOD + "localized"),
    Change("localized: no variance", CERTIFY + "_localized.py", "to_gibbs, moments, n",
           "to_gibbs, 0, n", METHOD + "localized"),
    Change("localized: no divergence at all", CERTIFY + "_localized.py", "to_gibbs, moments, n",
           "0, 0 * moments, n", METHOD + "localized", "localized localized:draw"),
    Change("localized divergence: no variance", CERTIFY + "_divergence.py", "(kl, moment, level",
           "(kl, 0, level", METHOD + "divergence"),

    # Learnt priors
    Change("split prior: learnt on the half that certifies", CERTIFY + "_learnt_priors.py",
           "log_prior, first, len", "log_prior, second, len", METHOD + "split_prior"),
    Change("split prior: n for n/2", CERTIFY + "_learnt_priors.py", "1), kl, len(second)",
           "1), kl, family.n", METHOD + "split_prior"),
    Change("recursive: the steps unpaid", CERTIFY + "_learnt_priors.py", "among=steps", "among=1",
           METHOD + "recursive"),
    Change("recursive: a step judged on seen examples", CERTIFY + "_learnt_priors.py",
           "unseen = order[start:]", "unseen = order", METHOD + "recursive"),
    Change("recursive: KL 0 after the first step", CERTIFY + "_learnt_priors.py", "only_new, kl,",
           "only_new, 0,", METHOD + "recursive"),

    # Means and unbounded losses
    Change("mean: the grid unpaid", CERTIFY + "_means.py", "among=len(grid)", "among=1", MEANS),
    Change("mean: the sides unpaid", CERTIFY + "_means.py", "tail, part, lam,",
           "tail, Budget(delta), lam,", MEANS),
    Change("unbounded: the grid unpaid", CERTIFY + "_unbounded.py", "among=len(grid)", "among=1",
           MEANS),
    Change("unbounded: KL 0", CERTIFY + "_unbounded.py", "law.mean, kl, n", "law.mean, 0, n",
           MEANS, "heavy_tail truncation"),
    Change("unbounded: no bias", "bounds/_catoni.py", " + up(bias)", "", MEANS),

    # Selection
    Change("select: no prices", SELECT + "_chaining.py", "prices + (prices[rows, None] - ",
           "0 * prices + (-", SELECTION, "select:columns select:draw select:minimax"),
    Change("select: no variance", SELECT + "_chaining.py", " + block.reversed_variances(alpha / n)",
           "", SELECTION),
    Change("select: no distances in the complexities", "_inference/data/_pairs.py",
           "by_square * self.unit", "by_square * 0", SELECTION),
    Change("select: the alphas unpaid", SELECT + "_select.py",
           'each alpha", share=HALF, among=len(grid)', 'each alpha", share=HALF', SELECTION),
    Change("select: delta for delta/2 in the complexities", SELECT + "_candidates.py",
           "weighted, level,", "weighted, 2 * level,", SELECTION),
    Change("select: the temperatures unpaid", SELECT + "_candidates.py",
           " - math.log(plan.count(False))",
           "", SELECTION),
    Change("select: the hedge unpaid", SELECT + "_candidates.py",
           "(complexities, plain) + math.log(2)", "(complexities, plain)", SELECTION),
    Change("select: the families' prior unpaid", SELECT + "_families.py",
           "position, self._labels.item(first), log_weight,",
           "position, self._labels.item(first), 0.0,", SELECTION),
    Change("select: the classes' prior unpaid", SELECT + "_families.py", "math.log(weights[label])",
           "0.0", SELECTION),
    Change("select: a minimiser's divergence unpaid", SELECT + "_candidates.py",
           "plan.level, to_gibbs)", "plan.level, 0 * to_gibbs)", SELECTION),
    Change("select: a minimiser's temperatures unpaid", SELECT + "_candidates.py",
           "each.min() + mixing", "each.min()", SELECTION),
    Change("select: the minimisers' share unpaid", SELECT + "_candidates.py", " + self.minimisers",
           "", SELECTION),

    # Sets, ranks, differences and races
    Change("best set: twice delta", SELECT + "_best_set.py", "survivors(level)",
           "survivors(min(2 * level, 0.5))", BEST_SET),
    Change("best set: the rivals unpaid", SELECT + "_best_set.py", "among=max(m - 1, 1)", "among=1",
           BEST_SET, "best_set best_set:regret"),
    Change("best set: the pairs unpaid", SELECT + "_best_set.py", "m * (m - 1)", "2", BEST_SET,
           "best_set:intervals"),
    Change("regret: the rivals unpaid", SELECT + "_best_set.py", "(leader, kept, level)",
           "(leader, kept, delta)", BEST_SET),
    Change("regret: rivals skipped", SELECT + "_paired.py", "ceilings > math.log(level)",
           "ceilings > 0", BEST_SET),
    Change("real pairs: the unseen worst case left out", SELECT + "_paired.py", "shape, 1.0, 1)",
           "shape, 0.0, 1)", BEST_SET),
    Change("rank: the pairs unpaid", SELECT + "_rank.py", "m * (m - 1) // 2", "1", BEST_SET,
           "rank"),
    Change("rank: the regret's rivals unpaid", SELECT + "_rank.py", "max(m - 1, 1)", "1", BEST_SET),
    Change("rank: the leader's bound unpaid", SELECT + "_rank.py", '"auto", for_leader',
           '"auto", Budget(delta)', BEST_SET),
    Change("difference: the ends unpaid", SELECT + "_difference.py", "among=2", "among=1",
           BEST_SET),
    Change("race: the rivals unpaid", SELECT + "_race.py", "len(BETS) * rivals", "len(BETS)", RACE,
           "Race"),
    Change("race: the bets unpaid", SELECT + "_race.py", "len(BETS) * rivals", "rivals", RACE),
    Change("race: the pooled rival sees the batch", SELECT + "_race.py",
           "(self._totals[self._active], heat)", "(self._totals[self._active] + losses.sums, heat)",
           RACE, "Race:pooled"),

    # Gaffke's bound, clusters, win shares and thresholds
    Change("gaffke: the prior unpaid", CERTIFY + "_union.py", "level *= math", "level *= 1 or math",
           GAFFKE),
    Change("clusters: stacked as examples", "_inference/data/_loss_sample.py",
           "Clusters.read(groups, largest_group, losses.n)", "None", GAFFKE,
           each("", "certify best_set rank difference", ":groups")),
    Change("clusters: the largest size read off the sample", "_inference/data/_clusters.py",
           "cls(codes, counts, largest)", "cls(codes, counts, largest and counts.max())", GAFFKE),
    Change("win share: no shuffle", CERTIFY + "_win_share.py", "request.rng.permutation(losses.n)",
           "np.sort(request.rng.permutation(losses.n))", WIN_SHARE),
    Change("win share: ties go by the table's order", CERTIFY + "_win_share.py",
           "request.rng.permutation(losses.m)", "np.arange(losses.m)", WIN_SHARE),
    Change("win share: the whole lists reshuffled", CERTIFY + "_win_share.py",
           "wrong[:a], right[:b]", "wrong, right", WIN_SHARE),
    Change("win share: the weaker rivals left out", "_engine/_leads.py",
           "if has_weaker_rivals:", "if False:", WIN_SHARE),
    Change("win share: the rivals unpaid", CERTIFY + "_win_share.py", "(1 - UNIFORM_SHARE) * wins",
           "(1 - UNIFORM_SHARE)", WIN_SHARE, "win_share"),
    Change("threshold: the empirical quantile", CERTIFY + "_threshold.py",
           "bounds.binomial_tail(k, n, delta) > level", "k / n > level", THRESHOLD,
           "threshold:false_positive_rate threshold:miss_rate"),
    Change("threshold: a tie at the miss rate's cut", CERTIFY + "_threshold.py",
           "_cut_below(-mirrored, given)", "-mirrored", THRESHOLD),
    Change("threshold: one float64 below the miss rate's cut", CERTIFY + "_threshold.py",
           "_cut_below(-mirrored, given)", "math.nextafter(-mirrored, -math.inf)", THRESHOLD),
    Change("threshold: the ranks unpaid", CERTIFY + "_threshold.py", "RANKS = 64",
           "RANKS = 64\nBudget.spend = lambda self, *_, **__: self.delta", THRESHOLD),

    # Transduction
    Change("transduce: a list unpaid", TRANSDUCE + "_transduce.py", "split.budgets(budget)",
           "[Budget(delta) for _ in pools]", TRANSDUCTION, "transduce:vc"),
    Change("transduce: H = 1", TRANSDUCE + "_methods.py", "pool.log_weight(rule)", "0.0",
           TRANSDUCTION, each("transduce:", "vc combined localized improvement")),
    Change("transduce: delta for delta/2 in the test error", TRANSDUCE + "_methods.py",
           ", delta, log_weight", ", 2 * delta, log_weight", TRANSDUCTION),
    Change("transduce: the other classes left out", TRANSDUCE + "_transduce.py",
           "max(through_each)", "outcomes[chosen].excess", TRANSDUCTION),
    Change("vc: delta for delta/2", TRANSDUCE + "_methods.py", "vc_excess(pool, rule, delta)",
           "vc_excess(pool, rule, 2 * delta)", TRANSDUCTION),
    Change("vc: delta for delta/2 on unequal parts", TRANSDUCE + "_methods.py",
           "least_test_error(pool, rule, delta)", "least_test_error(pool, rule, 2 * delta)",
           "tests/inference/test_transduce.py -k unequal"),
    Change("localized excess: the grid unpaid", TRANSDUCE + "_excess.py", "complexity, n, level,",
           "complexity, n, budget.delta / 2,", TRANSDUCTION),
    Change("localized excess: the size left out", TRANSDUCE + "_excess.py",
           "+= pool.divergence(rule) + pool.cls.log_size", "+= 0", TRANSDUCTION),
    Change("improvement: delta for delta/2 in the gain", TRANSDUCE + "_methods.py",
           "STEP_DIVERGENCE, pool.n, delta)", "STEP_DIVERGENCE, pool.n, 2 * delta)", TRANSDUCTION),
    Change("improvement: delta for delta/2 in the excess", TRANSDUCE + "_methods.py",
           "width_excess(pool, rule, delta)", "width_excess(pool, rule, 2 * delta)", TRANSDUCTION),
    Change("improvement: delta for delta/2 in the steps", TRANSDUCE + "_methods.py",
           "improve(pool, delta)", "improve(pool, 2 * delta)", TRANSDUCTION),
    Change("improvement: the size left out", TRANSDUCE + "_excess.py",
           "pool.divergence(rule) + pool.cls.log_size + ", "", TRANSDUCTION),
    Change("combined: both forms at the whole share", TRANSDUCE + "_methods.py",
           "vc_excess(pool, rule, delta)", "vc_excess(pool, rule, budget.delta / 2)", TRANSDUCTION),
    Change("transduce: a prior's light members left out of the floor", TRANSDUCE + "_excess.py",
           "float(floors.min())", "float(floors[-1])", TRANSDUCTION),
    Change("transduce: the prior unpaid", TRANSDUCE + "_pool.py", "self.log_prior[rule.index]",
           "self.log_prior.max()", TRANSDUCTION, "transduce:combined"),
    Change("transductive posterior: KL 0", TRANSDUCE + "_methods.py", "(risk, kl, pool.n,",
           "(risk, 0 * kl, pool.n,", TRANSDUCTION, "transduce:posterior"),

    # Votes and ensembles
    Change("votes: KL 0", VOTE + "_weights.py", "kl + DIVERGENCE", "0", VOTES,
           each("vote:", ALL_VOTES + " c_bound_joint")),
    Change("votes: the mask ignored", VOTE + "_statistics.py", "= self.unseen, self.workers",
           "= None, self.workers", VOTES,
           each("vote:", ALL_VOTES) + " BoundWeightedVote certify_ensemble"),
    Change("votes: the largest overlap for the smallest", VOTE + "_weights.py",
           "int(statistics.overlaps.min())", "int(statistics.overlaps.max())", VOTES),
    Change("tandem: one KL for two", "bounds/_vote.py", "4 * seeger(tandem_risk, 2 * kl",
           "4 * seeger(tandem_risk, kl", VOTES),
    Change("ensembles: the bags ignored", "estimators/_ensembles.py", "mask[bag, member] = False",
           "pass", SEEN_ROWS, "BoundWeightedVote certify_ensemble"),
    Change("ensembles: one member checked for all", "estimators/_members.py", "    return all(\n",
           "    return any(\n", SEEN_ROWS + " -k warm"),
    Change("regression: delta unpaid", "regression/_truncated.py", " - 12 * math.log(level)", "",
           "tests/inference/test_regression.py -k says"),
]
# fmt: on

"""Data in, result out. Delta is spent here, and `pacbound` exports the public names.

Each folder imports only from those above it, and only what their `__init__` lists.

core          the budget of delta, the caller's units, the writer of claims, the default grids
copies        whether equal rows are copies, or chance
data          the one reader of input, and the loss matrices behind it
designs       limits on plain samples, strata and metrics, behind one interface
families      hypotheses with a prior, and their Gibbs laws
certificates  a bound on one risk: certify, compare, means and unbounded losses
selection     bounds on differences of risks: select and best_set
transduction  bounds on the error at given test points: transduce
votes         bounds on a majority vote
particles     the sampler behind truncated least squares
"""

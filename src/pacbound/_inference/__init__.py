"""The two talks. Data come in, a result goes out, and delta is spent here.

accounting  the budget, the caller's units, seeds, grids and the statement
data        from the caller's input to a checked sample
designs     limits for named models, on plain rows, strata and metrics
families    models with a prior, as the inductive bounds see them
certify     a bound on one risk
select      Catoni's choice among families
transduce   bounds on the error at given test points
"""

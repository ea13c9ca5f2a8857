"""Catoni's choice among families, from chained bounds on differences of risks.

select      the public function and its result
candidates  what each family puts forward, and its complexities
chaining    the bounds between candidates, and the choice
"""

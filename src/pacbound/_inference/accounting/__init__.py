"""What every certificate is made with.

budget  the account of delta
claims  the statement, and the fields that all results share
units   between the caller's losses or scores and losses in [0, 1]
seeds   the draws of a randomised result
grids   the default values of lambda and beta
"""

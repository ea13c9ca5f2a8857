"""What results have in common.

results   the base class, plain data, and the layout of a report
escaping  tables for spreadsheets and pages
"""

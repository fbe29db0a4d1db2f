"""Claims: statements written as data, and their verdicts. docs/claims.md gives the syntax."""

"""The tables, charts and sentences that analyses declare, for the report, the explorer and commands."""

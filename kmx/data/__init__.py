"""From a file to a data set: its cells (readers/), the table in them (sheets/), and the account."""

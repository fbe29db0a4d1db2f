"""Wide rows that are mostly zeros, such as a graph's or a text's.

With |x − c|² = |x|² − 2 x·c + |c|², a row costs only its non-zeros. That form loses digits where a
row is close to a centre, so wherever they could matter the direct float64 distance decides.
"""

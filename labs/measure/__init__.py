"""From a solution to a measurement: trace it, then run it or find it in a store."""

"""The C of lab rnn-panels on real arrays: with threads, and with MPI."""

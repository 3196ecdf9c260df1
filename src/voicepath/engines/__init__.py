"""Adapters for the native engines, Praat and openSMILE, and the child process in which they run."""

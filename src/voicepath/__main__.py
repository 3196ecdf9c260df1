"""`python -m voicepath`."""

from voicepath.cli import main

main()

"""What a recording is: which tasks it holds, whose takes they are, and what is wrong with it."""

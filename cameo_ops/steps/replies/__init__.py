"""The way of a reply, from its arrival until it counts.

1. `receiving` stores it as it came, for the request that its token names.
2. `routing` finds the request of a mail that has no token.
3. `checking` has a worker read it, and stores its models or estimates with a verdict on each.
4. `seals` lists what counts once its call has closed. `evaluation` then scores that.
"""

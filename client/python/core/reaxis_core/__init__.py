"""The compiled core of reaxis. Use it through `reaxis.Engine`; nothing here is public."""

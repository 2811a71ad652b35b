"""Our games behind the interfaces of other libraries."""

"""Runs: experiments that have a folder. Start reading at `runner`.

- Doing the work: `training`, `sweep` and `tuning` with its `search`; `callbacks`, `metrics_log`.
- The folder: `folder`, the `inputs` that it records, and `resuming`.
- Reading finished runs: `stored`, `references`, `grouping`, `pooling` and `tidy`.
"""

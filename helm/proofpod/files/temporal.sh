# Starts Temporal's development server on the volume at /data. It has no sign-in.
exec temporal server start-dev --headless --ip=0.0.0.0 --port=7233 --log-level=error \
  --db-filename=/data/temporal.db --sqlite-pragma=journal_mode=WAL \
  --dynamic-config-value=matching.enableFairness=true \
  --dynamic-config-value=matching.numTaskqueueReadPartitions=1 \
  --dynamic-config-value=matching.numTaskqueueWritePartitions=1

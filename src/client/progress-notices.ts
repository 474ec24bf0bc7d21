/** The notices that only say how far the checks are. An interface shows the latest in passing, and keeps none. */
export const PROGRESS_NOTICES = [
  'verdict_pending',
  'checks_queued',
  'verifying',
  'baseline',
  'old_tests',
  'new_tests',
  'flaky',
  'new_exits',
];

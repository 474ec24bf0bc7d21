import { expect, onTestFinished, test, vi } from 'vitest';
import { ChangeFeed } from '../../src/store/change-feed.ts';
import { BEAT_MS, Heartbeat } from '../../src/turns/heartbeat.ts';
import { script } from '../support/scripted-agent.ts';
import { cappedPlace } from './capped.ts';

test('40,000 refused writes are each listed once, under the cap on CPU time', async () => {
  const paths = Array.from({ length: 40_000 }, (_, name) => `docs/${name}`);
  const input = script({ ask: 'Edit', paths }, { fsWrite: paths[0], content: '' });
  const receipt = await cappedPlace().agent('-', ['--write-region', 'src/**'], { input });
  expect(receipt.refused_writes.map(({ path }) => path)).toEqual(paths);
});

test('a receipt that is costly to save is not saved at every beat', () => {
  vi.useFakeTimers();
  const usage = vi.spyOn(process, 'threadCpuUsage').mockReturnValue({ user: BEAT_MS * 1000, system: 0 });
  onTestFinished(() => void (vi.useRealTimers(), usage.mockRestore()));
  const turns = { takeSignals: () => [], beat: vi.fn() };
  const store = { turns, feed: new ChangeFeed() };
  const record = { store, row: { seq: 1 }, unsaved: true, save: vi.fn() };
  const heartbeat = new Heartbeat(record, () => {});
  vi.advanceTimersByTime(100 * BEAT_MS);
  heartbeat.stop();
  expect(turns.beat).toHaveBeenCalledTimes(100);
  expect(record.save).toHaveBeenCalledTimes(10);
});

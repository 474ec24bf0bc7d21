import type { Runner } from './runner.ts';

export const bundler: Runner = {
  manifest: (folder) => folder.first('Gemfile'),
  checks(folder, source) {
    const hasSpecs = folder.has('.rspec') || folder.has('spec/spec_helper.rb');
    if (hasSpecs) return [{ command: 'bundle exec rspec', folder, source }];
    const hasTask = /TestTask|\btask[ (]:?['"]?test\b|\.load_tasks\b/.test(folder.read('Rakefile') ?? '');
    return hasTask ? [{ command: 'bundle exec rake test', folder, source: 'Rakefile' }] : [];
  },
};

import { parsePackageJson } from '../manifest.ts';
import { table } from './parse.ts';
import { projectProgram, type Runner } from './runner.ts';

export const composer: Runner = {
  manifest: (folder) => folder.first('composer.json'),
  checks(folder, source) {
    if ('test' in table(parsePackageJson(folder.read(source)), 'scripts'))
      return [{ command: 'composer test', folder, source }];
    const settings = folder.first('phpunit.xml', 'phpunit.xml.dist', 'phpunit.dist.xml');
    const command = projectProgram(folder, 'vendor/bin/pest', 'vendor/bin/phpunit') ?? 'phpunit';
    return settings ? [{ command, folder, source: settings }] : [];
  },
};

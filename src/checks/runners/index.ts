import { bundler } from './bundler.ts';
import { cargo } from './cargo.ts';
import { cmake } from './cmake.ts';
import { composer } from './composer.ts';
import { deno } from './deno.ts';
import { dotnet } from './dotnet.ts';
import { go } from './go.ts';
import { gradle } from './gradle.ts';
import { javascript } from './javascript.ts';
import { just } from './just.ts';
import { make } from './make.ts';
import { maven } from './maven.ts';
import { mix } from './mix.ts';
import { deepPytest, python } from './python.ts';
import { swift } from './swift.ts';

const LANGUAGES = [javascript, deno, python, cargo, go, maven, gradle, dotnet, composer, mix, bundler, swift];

/** Of those that wrap, only the first that has tests counts. */
export const RUNNERS = [...LANGUAGES, make, just, cmake, deepPytest];

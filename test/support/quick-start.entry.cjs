// What runs before the snapshot is taken. Node would clear this field as it takes one.
const { Console } = console;
Object.defineProperty(console, 'Console', { get: () => Console, set() {} });

// The little that the store and the outbox need from a SQLite binding.

/** Parameters are strings, numbers or null. The binding aborts on a boolean and cuts a string at a NUL. */
export interface SqliteStatement {
  readonly reader: boolean;
  all(parameters: readonly unknown[]): unknown[];
  run(parameters: readonly unknown[]): { changes: number | bigint; lastInsertRowid: number | bigint };
  iterate(parameters: readonly unknown[]): IterableIterator<unknown>;
}

export interface SqliteConnection {
  prepare(sql: string): SqliteStatement;
  close(): void;
}

export type { Audit, AuditLine } from './base/audit.ts';
export { CatalogError, isCatalogError } from './base/errors.ts';
export { ExactNumber } from './base/exact-number.ts';
export { type Json, type JsonObject, parseJson } from './base/json.ts';
export type { Secrets } from './base/secrets.ts';
export type { Change, ChangeKind, Delta } from './change/change.ts';
export type { ChangeContext, ChangeHandler, ChangeListener } from './change/registry.ts';
export type { PauseListener } from './code/session-registry.ts';
export { defineTool, type RegisteredTool, type ToolContext } from './code/tool-registry.ts';
export { formatProblem, type Problem } from './document/problem.ts';
export { defineExtensions, type Extensions } from './extensions.ts';
export { FolderCatalog, type FolderCatalogOptions } from './folder-catalog.ts';
export type { Attempt, Generation, Outcome, Usage } from './generate/generation.ts';
export type { IntentDefinition } from './intent/definition.ts';
export type { IntentDescription } from './intent/describe-intent.ts';
export type { RunResult } from './intent/intent-runner.ts';
export type { CatalogListing } from './intent/list-catalog.ts';
export {
  IntentRuntime,
  type IntentRuntimeOptions,
  type RunOptions,
  runIntent,
  type TransformOptions,
  type Typed,
  transform,
} from './intent-runtime.ts';
export type { LocalCatalog } from './local-catalog.ts';
export { type IntentSource, MemoryCatalog, type MemoryCatalogOptions } from './memory-catalog.ts';
export type { Attachment, Connect, Model } from './model/model.ts';
export { parseIntents } from './parse-intents.ts';
export type { Command } from './target/command.ts';
export type { Database, PendingWrite, Rows, SideEffect } from './target/database.ts';
export type { Description, Entity, Field } from './target/description.ts';
export type { Statement } from './target/statement.ts';
export type { Issue } from './verify/issue.ts';
export type { Validator } from './verify/registry.ts';

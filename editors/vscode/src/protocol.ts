// The server's own messages, as docs/reference/protocol.md describes them.
import { type Location, NotificationType, RequestType } from 'vscode-languageclient/node';

/** Names some tests. It is only ever handed back to the server. */
export type Subject = object;

interface Listed {
  subject: Subject | null;
  name: string;
  summary: string;
  details: string[];
  location: Location | null;
}

export interface TroublesomeTest extends Listed {
  code: string | null;
  verdict: string;
  heading: string;
  isQuarantined: boolean;
  failed: number;
  runs: number;
  cause: string | null;
  polluter: { name: string; location: Location | null } | null;
  tasks: TaskKind[];
}

export interface QuarantinedTest extends Listed {
  needsAttention: boolean;
  entry: Location | null;
}

export interface Folder {
  uri: string;
  openedAs: string[];
  settings: object;
  isRead: boolean;
  hasRemote: boolean;
  runs: number;
  tests: number;
  refusedReports: number;
  troublesome: TroublesomeTest[];
  quarantined: QuarantinedTest[];
}

export interface Page {
  title: string;
  content: string;
}

export type TaskKind = 'run' | 'investigate' | 'verify' | 'runAll' | 'shuffle' | 'sync';

/** With the fields of a subject, or with `folder` alone. */
export interface TaskParams {
  task: TaskKind;
  folder?: string;
}

export interface TaskDescription {
  title: string;
  detail: string;
  folder: string;
  arguments: string[];
  testCommand: string[];
}

export const overviewRequest = new RequestType<{ all: true }, { folders: Folder[] } | null, void>('flakesight/overview');
export const evidenceRequest = new RequestType<{ subject: Subject; format: 'html' }, Page | null, void>('flakesight/evidence');
export const triageRequest = new RequestType<{ folder: string; name: string }, Page | null, void>('flakesight/triage');
export const tasksRequest = new RequestType<TaskParams, TaskDescription[] | null, void>('flakesight/tasks');
export const didChange = new NotificationType<object>('flakesight/didChange');

export const OPEN_EVIDENCE = 'flakesight.openEvidence';
export const REMIND_TO_SAVE = 'flakesight.remindToSave';
export const REVEAL = 'flakesight.reveal';
export const START = 'flakesight.start';

// The server's own messages, as docs/protocol.md describes them.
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
  code: string;
  heading: string;
  failed: number;
  runs: number;
}

export interface QuarantinedTest extends Listed {
  needsAttention: boolean;
  entry: Location | null;
}

export interface Folder {
  uri: string;
  isRead: boolean;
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

export const overviewRequest = new RequestType<object, { folders: Folder[] } | null, void>('flakesight/overview');
export const evidenceRequest = new RequestType<{ subject: Subject; format: 'html' }, Page | null, void>('flakesight/evidence');
export const didChange = new NotificationType<object>('flakesight/didChange');

export const OPEN_EVIDENCE = 'flakesight.openEvidence';
export const REMIND_TO_SAVE = 'flakesight.remindToSave';
export const REVEAL = 'flakesight.reveal';

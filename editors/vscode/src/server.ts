// Starts and stops the language server, and tells the rest of the extension what it knows.
import { homedir } from 'node:os';

import * as vscode from 'vscode';
import {
  CodeActionRequest, DidChangeConfigurationNotification, LanguageClient, type Location, type RequestType, RevealOutputChannelOn, State,
  type StaticFeature,
} from 'vscode-languageclient/node';

import { SyntaxMarks } from './marks';
import { findProgram, type Program } from './program';
import { didChange, type Folder, OPEN_EVIDENCE, overviewRequest, REVEAL, START } from './protocol';
import { programSetting, serverSettings } from './settings';

/** Typing changes the overview with every key, and nobody reads it that fast. */
const REFRESH_AFTER_MS = 150;

/** Fewer runs than this say little about a test that has not failed. */
const ENOUGH_RUNS = 5;

export type Status = 'missing' | 'stopped' | 'noFolder' | 'reading' | 'noReports' | 'refused' | 'fewRuns' | 'ready';

export interface Overview {
  status: Status;
  folders: Folder[];
}

/** The server's commands that the extension carries out itself. */
export type TakenOver = Record<string, (argument: never) => Promise<void>>;

const declareFeatures: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { flakesight: { didChange: true, commandLinks: true, briefDiagnostics: true, tasks: true } };
  },
  initialize: () => undefined,
  getState: () => ({ kind: 'static' }),
  clear: () => undefined,
};

export class Server {
  readonly log = vscode.window.createOutputChannel('flakesight', { log: true });
  readonly marks = new SyntaxMarks();
  overview: Overview = { status: 'reading', folders: [] };
  private readonly changed = new vscode.EventEmitter<Overview>();
  readonly onDidChange = this.changed.event;
  private client: LanguageClient | undefined;
  private lastRestart = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly extensionFolder: string, private readonly takenOver: TakenOver) {}

  /** Tells the user if there is none. */
  program(): string | undefined {
    const found: Program = findProgram(programSetting(), this.extensionFolder);
    if ('path' in found) return found.path;
    void offer(found.problem, 'Open Settings', 'workbench.action.openSettings', 'flakesight.path');
    return undefined;
  }

  /** One after another, so that two changes of a setting leave one server. */
  restart(): Promise<void> {
    this.lastRestart = this.lastRestart.then(() => this.stop()).then(() => this.start());
    return this.lastRestart;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // It throws if the server has ended already.
    await client?.dispose().catch(() => undefined);
  }

  async configure(): Promise<void> {
    await this.running()?.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
  }

  /** Gives nothing while there is no server. */
  async ask<Params, Answer>(request: RequestType<Params, Answer, void>, params: Params): Promise<Answer | undefined> {
    return this.running()?.sendRequest<Answer>(request.method, params);
  }

  async actionsAt({ uri, range }: Location): Promise<vscode.CodeAction[]> {
    const client = this.running();
    const found = await client?.sendRequest(CodeActionRequest.type, { textDocument: { uri }, range, context: { diagnostics: [] } });
    const actions = await client?.protocol2CodeConverter.asCodeActionResult(found ?? []) ?? [];
    return actions.map((one) =>
      one instanceof vscode.CodeAction ? one : Object.assign(new vscode.CodeAction(one.title), { command: one }));
  }

  private running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  private async start(): Promise<void> {
    // An empty window has no use for a server, nor for the news that there is none.
    if (vscode.workspace.workspaceFolders === undefined) {
      this.show('noFolder');
      return;
    }
    const command = this.program();
    this.show(command === undefined ? 'missing' : 'reading');
    if (command === undefined) return;
    const client = new LanguageClient('flakesight', 'flakesight', { command, args: ['lsp'], options: { cwd: homedir() } }, {
      // A report may name a test's file in any language.
      documentSelector: [{ scheme: 'file' }],
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationOptions: () => ({ settings: serverSettings() }),
      markdown: { isTrusted: { enabledCommands: [OPEN_EVIDENCE, REVEAL, START] } },
      middleware: {
        workspace: { configuration: ({ items }) => items.map(serverSettings) },
        handleDiagnostics: (uri, diagnostics, next) => { this.marks.take(uri, diagnostics, next); },
        executeCommand: (name, given, next) => this.takenOver[name]?.(given[0] as never) ?? (next(name, given) as unknown),
      },
    });
    this.client = client;
    client.registerFeature(declareFeatures);
    client.onNotification(didChange, () => { this.refreshSoon(); });
    client.onDidChangeState(({ newState }) => {
      if (client === this.client && (newState === State.Stopped || newState === State.StartFailed)) this.show('stopped');
    });
    try {
      await client.start();
    } catch (error) {
      this.log.error(`${command} did not start: ${String(error)}`);
      this.show('stopped');
      return;
    }
    const features = client.initializeResult?.capabilities.experimental as { flakesight?: { tasks?: true } } | undefined;
    if (!features?.flakesight?.tasks) {
      await this.stop();
      this.show('stopped');
      void offer(`${command} is too old for this extension. Install a newer flakesight.`, 'Try Again', 'flakesight.restart');
    }
  }

  private refreshSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      const client = this.running();
      client?.sendRequest(overviewRequest, { all: true }).then(
        (answer) => { if (answer && client === this.client) this.show(statusOf(answer.folders), answer.folders); },
        (error: unknown) => { this.log.warn(String(error)); },
      );
    }, REFRESH_AFTER_MS);
  }

  private show(status: Status, folders: Folder[] = []): void {
    this.overview = { status, folders };
    this.changed.fire(this.overview);
  }
}

export function statusOf(folders: Folder[]): Status {
  if (folders.length === 0) return 'noFolder';
  if (folders.some((folder) => !folder.isRead)) return 'reading';
  if (folders.some((folder) => folder.runs >= ENOUGH_RUNS)) return 'ready';
  if (folders.some((folder) => folder.runs > 0)) return 'fewRuns';
  return folders.some((folder) => folder.refusedReports > 0) ? 'refused' : 'noReports';
}

/** Shows an error, with a button that runs a command. */
export async function offer(problem: string, button: string, command: string, ...given: string[]): Promise<void> {
  // VS Code makes a link of `[text](address)` in a message.
  if (await vscode.window.showErrorMessage(problem.replaceAll('](', '] ('), button)) {
    await vscode.commands.executeCommand(command, ...given);
  }
}

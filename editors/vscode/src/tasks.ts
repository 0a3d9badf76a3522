// Starts a command that the server has described, as a task in the terminal. No shell sees its arguments.
import * as vscode from 'vscode';

import { hideHover } from './page';
import { type TaskDescription, type TaskParams, tasksRequest } from './protocol';
import { offer, type Server } from './server';

export async function startTask(server: Server, params: TaskParams): Promise<void> {
  await hideHover();
  if (!vscode.workspace.isTrusted) {
    void offer('flakesight starts nothing in a workspace that you do not trust.', 'Manage Workspace Trust', 'workbench.trust.manage');
    return;
  }
  const program = server.program();
  const chosen = program === undefined ? undefined : await choose(await server.ask(tasksRequest, params));
  if (program === undefined || chosen === undefined) return;

  const folder = vscode.Uri.parse(chosen.folder);
  const testCommand = await withInterpreter(chosen.testCommand, folder);
  const words = [...chosen.arguments, ...(testCommand.length > 0 ? ['--', ...testCommand] : [])];
  // VS Code would replace it, and `${command:…}` would run a command.
  if ([folder.fsPath, ...words].some((word) => word.includes('${'))) {
    void vscode.window.showErrorMessage('flakesight: VS Code cannot start a task whose folder or settings have "${" in them. Use a terminal.');
    return;
  }
  const execution = new vscode.ProcessExecution(program, words, { cwd: folder.fsPath });
  const scope = vscode.workspace.getWorkspaceFolder(folder) ?? vscode.TaskScope.Workspace;
  const task = new vscode.Task({ type: 'flakesight', task: params.task }, scope, chosen.title, 'flakesight', execution, []);
  task.presentationOptions = { reveal: vscode.TaskRevealKind.Always, clear: true };
  await vscode.tasks.executeTask(task);
}

async function choose(tasks: TaskDescription[] | null | undefined): Promise<TaskDescription | undefined> {
  if (!tasks) {
    void vscode.window.showWarningMessage('flakesight: that test has no evidence any more, or the server has stopped.');
  } else if (tasks.length === 0) {
    void offer('flakesight found no test runner that can do this. Type "flakesight run -- COMMAND" in a terminal.', 'Run Doctor', 'flakesight.doctor');
  } else if (tasks.length > 1) {
    const picks = tasks.map((task) => ({ label: task.detail, task }));
    return (await vscode.window.showQuickPick(picks, { title: tasks[0]?.title, placeHolder: 'Which tests?' }))?.task;
  }
  return tasks?.[0];
}

/** The part of the Python extension's API that is used here. */
interface PythonApi {
  environments?: {
    getActiveEnvironmentPath(resource: vscode.Uri): object;
    resolveEnvironment(path: object): Promise<{ environment?: object; executable: { uri?: vscode.Uri } } | undefined>;
  };
}

/** A task does not activate the virtual environment that the user has selected, so a bare `pytest` would be another one. */
async function withInterpreter(command: string[], folder: vscode.Uri): Promise<string[]> {
  if (command[0] !== 'pytest') return command;
  const api = (await vscode.extensions.getExtension<PythonApi>('ms-python.python')?.activate())?.environments;
  const selected = await api?.resolveEnvironment(api.getActiveEnvironmentPath(folder));
  const python = selected?.environment && selected.executable.uri?.fsPath;
  return python ? [python, '-m', ...command] : command;
}

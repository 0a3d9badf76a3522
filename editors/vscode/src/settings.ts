import { workspace } from 'vscode';

const PLAIN = ['reports', 'register', 'history', 'poll', 'trunk', 'severity'];
const THRESHOLDS = ['window', 'retention', 'expiring', 'identity'];

/** Only what the user has set, since a default of VS Code must not win over flakesight.toml. */
export function serverSettings(): Record<string, unknown> {
  return { ...given('flakesight', PLAIN), thresholds: given('flakesight.thresholds', THRESHOLDS) };
}

/** The user's own setting: never a workspace's, trusted or not. */
export function programSetting(): string {
  const value = workspace.getConfiguration('flakesight').inspect('path')?.globalValue;
  return typeof value === 'string' ? value : '';
}

function given(section: string, keys: string[]): Record<string, unknown> {
  const settings = workspace.getConfiguration(section);
  const isSet = (key: string): boolean => {
    const values = settings.inspect(key);
    return (values?.workspaceValue ?? values?.globalValue) !== undefined;
  };
  return Object.fromEntries(keys.filter(isSet).map((key) => [key, settings.get(key)]));
}

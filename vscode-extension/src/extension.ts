// Builds the parts, and names the commands that reach them.

import * as vscode from "vscode";

import { Approvals } from "./approvals";
import { Chat } from "./chat/chat";
import { Overview } from "./chat/overview";
import { pickFromOverview } from "./chat/overviewPicker";
import { pickFolder, pickOption } from "./chat/pickers";
import { shareDocuments } from "./documents";
import { toRange } from "./ranges";
import { prepareForEdits } from "./edits";
import { InlineEdit } from "./inlineEdit";
import { Keys, openSettingsFile } from "./keys";
import { Memory } from "./memory";
import { terminalFor, THIS_SYSTEM } from "./program";
import { Annotations } from "./review/annotations";
import { Comments } from "./review/comments";
import { Decisions } from "./review/decisions";
import { Diffs } from "./review/diffs";
import { showFindings } from "./review/findings";
import { drawHunks } from "./review/marks";
import { followMoves } from "./review/moves";
import { Owners } from "./review/owners";
import { Panes } from "./review/panes";
import { Review } from "./review/review";
import { type Node, showTree } from "./review/tree";
import { Saves } from "./saving/saves";
import { folders, Server } from "./server";
import { Sight } from "./sight";
import { signIn, signOut } from "./signIn";
import { showStatus } from "./status";
import { answerSymbols } from "./symbols/symbols";
import { provideTasks, Tasks } from "./tasks/tasks";
import { showError, tell } from "./words";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (running = new Server(context));
  const memory = new Memory(context);
  const keys = new Keys(server, context.secrets);
  const overview = new Overview(server);
  const approvals = new Approvals(server);
  const review = new Review(server);
  const diffs = new Diffs(server, review);
  const sight = new Sight();
  const panes = new Panes(sight);
  const decisions = new Decisions(server, review, diffs, panes);
  const annotations = new Annotations(server);
  const comments = new Comments(server, annotations);
  const inlineEdit = new InlineEdit(server, review);
  const tasks = new Tasks(server, overview);
  const saves = new Saves(server, review);
  const chat = new Chat(context.extensionUri, {
    server,
    memory,
    overview,
    approvals,
    review,
    annotations,
    comments,
    decisions,
    tasks,
  });
  const { sessions, view } = chat;
  const owners = new Owners(review, sessions, overview);

  const builtIn = (name: string) => () => vscode.commands.executeCommand(name);
  const inTerminal = (command: "setup" | "doctor") => () => {
    const [name, cwd] = [`pillion ${command}`, folders()[0]?.uri.fsPath];
    const shell = terminalFor(server.program, command, THIS_SYSTEM);
    vscode.window.createTerminal({ name, ...shell, ...(cwd && { cwd }) }).show();
  };
  const edit = async (range?: vscode.Range) => {
    // The edit joins the chat that the user knows, though they have not looked at it yet.
    sessions.current().catch(() => undefined);
    await inlineEdit.run(range);
  };

  const comment = async (place: vscode.Location) => {
    // A comment on lines with no hunk joins the chat that the user knows.
    await sessions.current().catch(() => undefined);
    await comments.add(place);
  };

  // `pillion.chat`, `pillion.prompt`, `pillion.cancel` and `pillion.action` are the server's.
  const commands: Record<string, (argument: never) => unknown> = {
    openChat: () => view.focus(),
    goToChat: (sessionId: string) => chat.openChat(sessionId),
    newChat: () => sessions.start().then(() => view.focus()),
    history: () => chat.history(),
    overview: async () => {
      const sessionId = await pickFromOverview(overview, sessions);
      if (sessionId !== undefined) await chat.openChat(sessionId);
    },
    detach: () => chat.detach(),
    continue: () => chat.continue(),
    fork: () => chat.fork(),
    rewind: () => chat.rewind(),
    mention: (uri: unknown) => chat.mention(uri instanceof vscode.Uri ? uri : undefined),
    stop: () => chat.outbox.stop(),
    answer: () => approvals.pick(chat.ownerOf.bind(chat), chat.openChat.bind(chat)),
    pickMode: () => pickOption(server, sessions, "mode"),
    pickModel: () => pickOption(server, sessions, "model"),
    pickEffort: () => pickOption(server, sessions, "effort"),
    pickFolder: () => pickFolder(sessions),
    pickTask: () => tasks.pickToShow(),
    stopTask: () => tasks.pickToStop(),
    inlineEdit: () => edit(),
    acceptHunk: (target: Node) => decisions.hunk("accept", target),
    rejectHunk: (target: Node) => decisions.hunk("reject", target),
    rejectWithReason: (target: Node) => decisions.rejectWithReason(target),
    commentOnHunk: async (target: Node) => comment(await decisions.placeForComment(target)),
    removeComment: (thread: vscode.CommentThread) => comments.remove(thread),
    sendComments: () => comments.send(),
    showFindings: builtIn("workbench.actions.view.problems"),
    dismissFindings: () => annotations.remove(annotations.findings),
    acceptFile: (target: Node) => decisions.wholeFile("accept", target),
    rejectFile: (target: Node) => decisions.wholeFile("reject", target),
    acceptAll: () => decisions.all("accept"),
    rejectAll: () => decisions.all("reject"),
    nextHunk: () => decisions.step(1),
    previousHunk: () => decisions.step(-1),
    goToHunk: (node: Node) => decisions.goTo(node),
    openDiff: (target: Node) => decisions.openDiff(target),
    reviewAll: () => diffs.openAll(),
    setKey: async () => {
      if (!(await keys.enter())) return;
      tell("The key is kept in VS Code's secret storage.");
      await sessions.renew();
    },
    forgetKey: () => keys.forget(),
    signIn: async () => {
      if (await signIn(server)) await sessions.renew();
    },
    signOut: () => signOut(server),
    setUp: inTerminal("setup"),
    doctor: inTerminal("doctor"),
    openSettingsFile: () => openSettingsFile(server),
    restart: () => server.restart(),
    showLog: () => {
      server.log.show();
    },
    trustWorkspace: builtIn("workbench.trust.manage"),
    openFolder: builtIn("workbench.action.files.openFolder"),
  };

  const revealQuestion = async () => {
    const [first] = approvals.waiting;
    const isInShownChat = approvals.waiting.some(({ sessionId }) => sessionId === sessions.shown?.id);
    if (first && !isInShownChat) await chat.turnTo(first.sessionId);
    await view.reveal();
  };
  server.on("_pillion/show", (shown) => {
    const isReviewNext = approvals.waiting.every((question) => question.shown.kind === "undecided");
    const show = async () => {
      if (shown.view === "task") await tasks.show(shown.taskId);
      else if (shown.view === "edit") await edit(toRange(shown.range));
      else if (shown.view === "comment")
        await comment(new vscode.Location(vscode.Uri.parse(shown.uri), toRange(shown.range)));
      else if (shown.view === "pending" && isReviewNext && review.files.length > 0) await diffs.openAll();
      else if (shown.view === "pending") await revealQuestion();
      else await view.reveal();
    };
    show().catch(showError);
  });

  // A code action joins the chat that the user left, where the server would start a new one.
  server.middleware.executeCommand = async (command, args, next): Promise<unknown> => {
    if (memory.kept.session) await sessions.current().catch(() => undefined);
    return next(command, args);
  };
  prepareForEdits(server, sight, saves);
  const restart = () => void server.restart();
  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`pillion.${name}`, async (argument: unknown) => {
        try {
          await run(argument as never);
        } catch (error) {
          showError(error);
        }
      }),
    ),
    memory,
    inlineEdit,
    keys.follow(),
    chat.register(),
    diffs.register(),
    decisions.follow(),
    comments.follow(),
    showFindings(annotations),
    sight.follow(),
    saves.follow(),
    drawHunks(review, panes, sight),
    followMoves(server, review),
    owners.register(),
    tasks.follow(),
    showTree(review, owners),
    showStatus(server, chat, overview, approvals, review),
    shareDocuments(server),
    answerSymbols(server),
    provideTasks(),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(() => {
      if (!server.isRunning) restart();
    }),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("pillion.path")) restart();
    }),
    vscode.window.onDidCloseTerminal(({ name }) => {
      if (name === "pillion setup") sessions.renew().catch(showError);
    }),
    server,
  );
  restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}

import type { Sentences } from './say.ts';

/** What went wrong. */
export const SENTENCES: Sentences = {
  'The executor took longer than {} s and was stopped.': [
    'El ejecutor tardó más de $1 s y se detuvo.',
    'L’esecutore ha impiegato più di $1 s ed è stato fermato.',
    '実行が $1 秒を超えたため停止しました。',
  ],
  'It was stopped after {} s without a sign of life.': [
    'Se detuvo tras $1 s sin dar señales de vida.',
    'È stato fermato dopo $1 s senza segni di vita.',
    '$1 秒間応答がなかったため停止しました。',
  ],
  'Another turn is working in {}, or in a folder inside or around it.': [
    'Otro turno está trabajando en $1, o en una carpeta interior o superior.',
    'Un altro turno sta lavorando in $1, o in una cartella interna o superiore.',
    '別のターンが $1、またはその内側か外側のフォルダーで作業中です。',
  ],
  'Chimera stopped before this turn had ended.': [
    'Chimera se detuvo antes de que terminara este turno.',
    'Chimera si è fermato prima della fine di questo turno.',
    'このターンが終わる前に Chimera が停止しました。',
  ],
  'No agent is installed, and no model key is set.': [
    'No hay ningún agente instalado ni ninguna clave de modelo.',
    'Non è installato alcun agente e non c’è alcuna chiave di modello.',
    'エージェントがインストールされておらず、モデルのキーもありません。',
  ],
  'A custom agent needs the command that starts it.': [
    'Un agente personalizado necesita el comando que lo inicia.',
    'Un agente personalizzato richiede il comando che lo avvia.',
    'カスタムエージェントには起動コマンドが必要です。',
  ],
  "The agent's program `{}` was not found in ": [
    'No se encontró el programa `$1` del agente en ',
    'Il programma `$1` dell’agente non è stato trovato in ',
    'エージェントのプログラム `$1` が見つかりません。探した場所: ',
  ],
  "The agent's program `{}` was not found.": [
    'No se encontró el programa `$1` del agente.',
    'Il programma `$1` dell’agente non è stato trovato.',
    'エージェントのプログラム `$1` が見つかりません。',
  ],
  'The agent {} with code {} in mid-turn.': [
    'El agente terminó con el código $2 en mitad del turno.',
    'L’agente è terminato con il codice $2 a metà turno.',
    'エージェントがターンの途中でコード $2 で終了しました。',
  ],
  'The agent {} with code {} at its start.': [
    'El agente terminó con el código $2 al iniciarse.',
    'L’agente è terminato con il codice $2 all’avvio.',
    'エージェントが起動時にコード $2 で終了しました。',
  ],
  'Its last output:': ['Su última salida:', 'Il suo ultimo output:', '最後の出力:'],
  'The agent is not logged in: ': [
    'El agente no ha iniciado sesión: ',
    'L’agente non ha effettuato l’accesso: ',
    'エージェントがログインしていません: ',
  ],
  '{} is not logged in: ': [
    '$1 no ha iniciado sesión: ',
    '$1 non ha effettuato l’accesso: ',
    '$1 がログインしていません: ',
  ],
  'The agent failed: ': ['El agente falló: ', 'L’agente non è riuscito: ', 'エージェントが失敗しました: '],
  'The message and its attachments are more than the 32 MiB that an agent takes at once.': [
    'El mensaje y sus adjuntos superan los 32 MiB que un agente admite de una vez.',
    'Il messaggio e gli allegati superano i 32 MiB che un agente accetta in una volta.',
    'メッセージと添付が、エージェントの上限 32 MiB を超えています。',
  ],
  'The native loop has no model provider: no API key is set.': [
    'El bucle propio de Chimera no tiene proveedor de modelos: no hay ninguna clave de API.',
    'Il ciclo di Chimera non ha un fornitore di modelli: non c’è alcuna chiave API.',
    'API キーがないため、Chimera 自身のループはモデルを使えません。',
  ],
  '{} needs an API key, and none is set.': [
    '$1 necesita una clave de API, y no hay ninguna.',
    '$1 richiede una chiave API, e non ce n’è alcuna.',
    '$1 には API キーが必要ですが、設定されていません。',
  ],
  'The local server needs a model name.': [
    'El servidor local necesita el nombre de un modelo.',
    'Il server locale richiede il nome di un modello.',
    'ローカルサーバーにはモデル名が必要です。',
  ],
  '"{}" does not name a model of the native loop.': [
    '«$1» no es un modelo del bucle propio de Chimera.',
    '«$1» non è un modello del ciclo di Chimera.',
    '「$1」は Chimera 自身のループのモデルではありません。',
  ],
  'The price of {} is unknown, so max_usd cannot be enforced.': [
    'El precio de $1 se desconoce, así que no se puede aplicar el límite de coste.',
    'Il prezzo di $1 è sconosciuto, quindi il limite di costo non può essere applicato.',
    '$1 の料金が不明なため、費用の上限を適用できません。',
  ],
  'A sandbox is required, and none works on this machine.': [
    'Se exige un sandbox, y ninguno funciona en esta máquina.',
    'È richiesta una sandbox, e nessuna funziona su questa macchina.',
    'サンドボックスが必須ですが、このマシンでは動作しません。',
  ],
  'The check `{}` is not a valid shell command: ': [
    'La comprobación `$1` no es un comando de shell válido: ',
    'Il controllo `$1` non è un comando di shell valido: ',
    'チェック `$1` は正しいシェルコマンドではありません: ',
  ],
  'The write region "{}" lies outside the workspace.': [
    'La región de escritura «$1» queda fuera del espacio de trabajo.',
    'L’area di scrittura «$1» è fuori dallo spazio di lavoro.',
    '書き込み範囲「$1」はワークスペースの外にあります。',
  ],
  'The workspace {} does not exist.': [
    'El espacio de trabajo $1 no existe.',
    'Lo spazio di lavoro $1 non esiste.',
    'ワークスペース $1 は存在しません。',
  ],
  'There is no conversation "{}".': [
    'No existe la conversación «$1».',
    'La conversazione «$1» non esiste.',
    '会話「$1」はありません。',
  ],
  'There is no turn "{}".': [
    'No existe el turno «$1».',
    'Il turno «$1» non esiste.',
    'ターン「$1」はありません。',
  ],
  'There is no race "{}".': [
    'No existe la carrera «$1».',
    'La gara «$1» non esiste.',
    'レース「$1」はありません。',
  ],
  'Turn {} has expired: its snapshots were freed.': [
    'El turno $1 ha caducado: sus instantáneas se liberaron.',
    'Il turno $1 è scaduto: le sue istantanee sono state liberate.',
    'ターン $1 は期限切れです。スナップショットは解放されました。',
  ],
  'Turn {} is still running.': [
    'El turno $1 sigue en curso.',
    'Il turno $1 è ancora in corso.',
    'ターン $1 はまだ実行中です。',
  ],
  'Nothing was applied: the attempt collides with later edits in ': [
    'No se aplicó nada: el intento choca con ediciones posteriores en ',
    'Non è stato applicato nulla: il tentativo contrasta con modifiche successive in ',
    '後からの編集と衝突するため、何も適用していません: ',
  ],
  'The request is not valid.': [
    'La petición no es válida.',
    'La richiesta non è valida.',
    'リクエストが正しくありません。',
  ],
};

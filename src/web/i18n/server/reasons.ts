import type { Sentences } from './say.ts';

/** Progress, notices, and the reasons on a receipt or an undo. */
export const SENTENCES: Sentences = {
  'Taking a snapshot: {} files, {} MB': [
    'Tomando una instantánea: $1 archivos, $2 MB',
    'Istantanea in corso: $1 file, $2 MB',
    'スナップショットを作成中: $1 ファイル、$2 MB',
  ],
  'Waiting for another turn in {} to end.': [
    'Esperando a que termine otro turno en $1.',
    'In attesa che finisca un altro turno in $1.',
    '$1 の別のターンが終わるのを待っています。',
  ],
  'Running ': ['Ejecutando ', 'In esecuzione: ', '実行中: '],
  'Checking whether the untouched tree fails too': [
    'Comprobando si los archivos sin tocar también fallan',
    'Verifica se anche i file intatti falliscono',
    '変更前のファイルでも失敗するか確認中',
  ],
  'The turn changed tests; checking against them as they were': [
    'El turno cambió pruebas; comprobando con ellas tal como estaban',
    'Il turno ha cambiato dei test; verifica con quelli di prima',
    'テストが変更されたため、変更前のテストで確認中',
  ],
  'The checks failed. Sending them back to the agent ({} of {}).': [
    'Las comprobaciones fallaron. Se devuelven al agente ($1 de $2).',
    'I controlli sono falliti. Tornano all’agente ($1 di $2).',
    'チェックが失敗したため、エージェントに差し戻します（$1 / $2）。',
  ],
  '{} is not trusted, so these settings are not used: ': [
    'No se confía en $1, así que no se usan estos ajustes: ',
    '$1 non è fidato, quindi queste impostazioni non sono usate: ',
    '$1 は信頼されていないため、次の設定は使われません: ',
  ],
  'Not trusted, so these are not used: ': [
    'No es de confianza, así que no se usan: ',
    'Non è fidato, quindi non sono usate: ',
    '信頼されていないため、次は使われません: ',
  ],
  'Looked in ': ['Se buscó en ', 'Cercato in ', '探した場所: '],
  'Its ACP mode is marked experimental upstream.': [
    'Sus autores marcan su modo ACP como experimental.',
    'Gli autori indicano la sua modalità ACP come sperimentale.',
    'ACP モードは開発元で実験的とされています。',
  ],
  'Checks are turned off.': [
    'Las comprobaciones están desactivadas.',
    'I controlli sono disattivati.',
    'チェックはオフです。',
  ],
  'No checks were found.': [
    'No se encontraron comprobaciones.',
    'Non è stato trovato alcun controllo.',
    'チェックが見つかりません。',
  ],
  'The turn changed no file.': [
    'El turno no cambió ningún archivo.',
    'Il turno non ha cambiato alcun file.',
    'このターンはファイルを変更していません。',
  ],
  'The turn changed only ignored files.': [
    'El turno solo cambió archivos ignorados.',
    'Il turno ha cambiato solo file ignorati.',
    'このターンは無視されたファイルだけを変更しました。',
  ],
  'The variable {} was withheld, as its name looks secret.': [
    'La variable $1 se retuvo, porque su nombre parece secreto.',
    'La variabile $1 è stata trattenuta, perché il nome sembra segreto.',
    '環境変数 $1 は、名前が秘密情報らしいため渡していません。',
  ],
  'A command needed the network, which the sandbox keeps closed.': [
    'Un comando necesitaba la red, que el sandbox mantiene cerrada.',
    'Un comando richiedeva la rete, che la sandbox tiene chiusa.',
    'コマンドがネットワークを必要としましたが、サンドボックスが閉じています。',
  ],
  'It is outside the workspace.': [
    'Está fuera del espacio de trabajo.',
    'È fuori dallo spazio di lavoro.',
    'ワークスペースの外にあります。',
  ],
  'It is outside the write region ({}).': [
    'Está fuera de la región de escritura ($1).',
    'È fuori dall’area di scrittura ($1).',
    '書き込み範囲（$1）の外にあります。',
  ],
  'Permission requests are set to be denied.': [
    'Las solicitudes de permiso se deniegan.',
    'Le richieste di permesso vengono negate.',
    '許可のリクエストは拒否する設定です。',
  ],
  'Permission requests are set to be asked.': [
    'Las solicitudes de permiso se te consultan.',
    'Le richieste di permesso ti vengono sottoposte.',
    '許可のリクエストは確認する設定です。',
  ],
  'Every action is set to need approval.': [
    'Toda acción necesita aprobación.',
    'Ogni azione richiede approvazione.',
    'すべての操作に承認が必要な設定です。',
  ],
  'Leaving plan mode is your decision.': [
    'Salir del modo de plan es decisión tuya.',
    'Uscire dalla modalità piano è una tua decisione.',
    '計画モードを終えるかどうかは、あなたが決めます。',
  ],
  'The conversation holds untrusted content from ': [
    'La conversación tiene contenido no fiable de ',
    'La conversazione ha contenuti non fidati da ',
    '会話に信頼できない内容が含まれています。出どころ: ',
  ],
  'The executor does not seem to have made this change.': [
    'No parece que este cambio sea del ejecutor.',
    'Questa modifica non sembra dell’esecutore.',
    'この変更は実行者のものではないようです。',
  ],
  'It was changed afterwards.': [
    'Se modificó después.',
    'È stato modificato in seguito.',
    '後から変更されました。',
  ],
  'It was changed afterwards, and the two edits cannot be merged.': [
    'Se modificó después, y las dos ediciones no se pueden combinar.',
    'È stato modificato in seguito, e le due modifiche non si possono unire.',
    '後から変更され、2 つの編集をマージできません。',
  ],
  'It was changed afterwards, and is not a file that can be merged.': [
    'Se modificó después, y no es un archivo que se pueda combinar.',
    'È stato modificato in seguito, e non è un file che si può unire.',
    '後から変更されましたが、マージできないファイルです。',
  ],
  'It was deleted afterwards.': [
    'Se eliminó después.',
    'È stato eliminato in seguito.',
    '後から削除されました。',
  ],
  'Something else was put here afterwards.': [
    'Después se puso aquí otra cosa.',
    'In seguito qui è stato messo altro.',
    '後から別のものが置かれました。',
  ],
  'This folder holds files that were added afterwards.': [
    'Esta carpeta tiene archivos que se añadieron después.',
    'Questa cartella contiene file aggiunti in seguito.',
    'このフォルダーには後から追加されたファイルがあります。',
  ],
  'No copy of it could be taken.': [
    'No se pudo hacer una copia.',
    'Non è stato possibile farne una copia.',
    'コピーを取れませんでした。',
  ],
  'Permission denied.': ['Permiso denegado.', 'Permesso negato.', 'アクセスが拒否されました。'],
};

import type { Sentences } from './say.ts';

/** What to do about it, once `controls.ts` has reworded it. */
export const SENTENCES: Sentences = {
  'Raise the time limit in Turn options, or ask for less at once.': [
    'Sube el límite de tiempo en Opciones del turno, o pide menos de una vez.',
    'Aumenta il limite di tempo nelle Opzioni del turno, o chiedi meno cose alla volta.',
    'ターンのオプションで制限時間を延ばすか、依頼を小さくしてください。',
  ],
  'Set a time limit in Turn options, and that is the only limit.': [
    'Si pones un límite de tiempo en Opciones del turno, será el único.',
    'Se imposti un limite di tempo nelle Opzioni del turno, sarà l’unico.',
    'ターンのオプションで制限時間を設定すると、それだけが適用されます。',
  ],
  'Let it finish or stop it, then try again.': [
    'Deja que termine o detenlo, y vuelve a intentarlo.',
    'Lascialo finire o fermalo, poi riprova.',
    '終わるのを待つか停止してから、もう一度お試しください。',
  ],
  'Wait for it, or cancel it.': [
    'Espera a que termine, o detenlo.',
    'Aspetta che finisca, o fermalo.',
    '終わるのを待つか、停止してください。',
  ],
  'Try again, or pick another agent above the message box.': [
    'Vuelve a intentarlo, o elige otro agente encima del mensaje.',
    'Riprova, o scegli un altro agente sopra il messaggio.',
    'もう一度試すか、入力欄の上で別のエージェントを選んでください。',
  ],
  'Send the message again: a new agent will start.': [
    'Envía el mensaje otra vez: se iniciará un agente nuevo.',
    'Invia di nuovo il messaggio: partirà un nuovo agente.',
    'もう一度送信すると、新しいエージェントが起動します。',
  ],
  'Pick one above the message box.': [
    'Elige uno encima del mensaje.',
    'Scegline uno sopra il messaggio.',
    '入力欄の上で選んでください。',
  ],
  'Press Custom above the message box, and enter it.': [
    'Pulsa Otro encima del mensaje y escríbelo.',
    'Premi Personalizzato sopra il messaggio e inseriscilo.',
    '入力欄の上の「カスタム」を押して入力してください。',
  ],
  'The Doctor page says how to set one up.': [
    'La página Diagnóstico explica cómo configurar uno.',
    'La pagina Diagnostica spiega come configurarne uno.',
    '設定方法は診断ページにあります。',
  ],
  'Install it, or give its full path in the agent command.': [
    'Instálalo, o pon su ruta completa en el comando del agente.',
    'Installalo, o indica il percorso completo nel comando dell’agente.',
    'インストールするか、コマンドにフルパスを指定してください。',
  ],
  'Log in to the agent': [
    'Inicia sesión en el agente',
    'Accedi all’agente',
    'エージェントにログインしてください',
  ],
  'Run `{}` in a terminal, or set ': [
    'Ejecuta `$1` en un terminal, o define ',
    'Esegui `$1` in un terminale, o imposta ',
    'ターミナルで `$1` を実行するか、次を設定してください: ',
  ],
  'If it takes a key, name that under “Variables forwarded” in Turn options.': [
    'Si usa una clave, ponla en «Variables transmitidas», en Opciones del turno.',
    'Se usa una chiave, indicala in «Variabili inoltrate», nelle Opzioni del turno.',
    'キーを使う場合は、ターンのオプションの「渡した環境変数」に名前を入れてください。',
  ],
  'Attach fewer or smaller images.': [
    'Adjunta menos imágenes, o más pequeñas.',
    'Allega meno immagini, o più piccole.',
    '画像を減らすか、小さくしてください。',
  ],
  'Set the model in Turn options to local/NAME.': [
    'Pon el modelo local/NOMBRE en Opciones del turno.',
    'Imposta il modello local/NOME nelle Opzioni del turno.',
    'ターンのオプションでモデルを local/NAME にしてください。',
  ],
  'Start Chimera with {} or OPENROUTER_API_KEY set, or set the model in Turn options to local/NAME.': [
    'Inicia Chimera con $1 u OPENROUTER_API_KEY definida, o pon el modelo local/NOMBRE en Opciones del turno.',
    'Avvia Chimera con $1 o OPENROUTER_API_KEY impostata, o imposta il modello local/NOME nelle Opzioni del turno.',
    '$1、OPENROUTER_API_KEY のいずれかを設定して Chimera を起動するか、ターンのオプションでモデルを local/NAME にしてください。',
  ],
  'Write PROVIDER/NAME, where PROVIDER is one of ': [
    'Escribe PROVEEDOR/NOMBRE, donde PROVEEDOR es uno de ',
    'Scrivi FORNITORE/NOME, dove FORNITORE è uno tra ',
    'PROVIDER/NAME の形で書いてください。PROVIDER は次のいずれかです: ',
  ],
  'In Turn options, set a step limit in place of the cost limit, or choose another model.': [
    'En Opciones del turno, pon un límite de pasos en vez del de coste, o elige otro modelo.',
    'Nelle Opzioni del turno, imposta un limite di passi al posto di quello di costo, o scegli un altro modello.',
    'ターンのオプションで費用の代わりにステップの上限を設定するか、別のモデルを選んでください。',
  ],
  'Lower the context budget in Turn options, shorten the message, or start a new conversation.': [
    'Baja el presupuesto de contexto en Opciones del turno, acorta el mensaje o empieza otra conversación.',
    'Riduci il budget di contesto nelle Opzioni del turno, accorcia il messaggio o inizia un’altra conversazione.',
    'ターンのオプションでコンテキストの予算を下げるか、メッセージを短くするか、新しい会話を始めてください。',
  ],
  'Continue the conversation later, or choose another model.': [
    'Sigue la conversación más tarde, o elige otro modelo.',
    'Continua la conversazione più tardi, o scegli un altro modello.',
    '後で会話を続けるか、別のモデルを選んでください。',
  ],
  'Correct the check command in Turn options, or the config key `verify`.': [
    'Corrige el comando de comprobación en Opciones del turno, o la clave `verify` de la configuración.',
    'Correggi il comando di controllo nelle Opzioni del turno, o la chiave `verify` della configurazione.',
    'ターンのオプションのチェックのコマンド、または設定の `verify` を直してください。',
  ],
  'Set a check command in Turn options.': [
    'Pon un comando de comprobación en Opciones del turno.',
    'Imposta un comando di controllo nelle Opzioni del turno.',
    'ターンのオプションでチェックのコマンドを設定してください。',
  ],
  'Give a glob inside the workspace, such as "src/**".': [
    'Indica un patrón dentro del espacio de trabajo, como «src/**».',
    'Indica un glob dentro lo spazio di lavoro, come «src/**».',
    '「src/**」のように、ワークスペース内のパターンを指定してください。',
  ],
  'To write elsewhere, add the folder to the config key `allow_write`.': [
    'Para escribir en otro sitio, añade la carpeta a la clave `allow_write` de la configuración.',
    'Per scrivere altrove, aggiungi la cartella alla chiave `allow_write` della configurazione.',
    'ほかの場所に書き込むには、設定の `allow_write` にフォルダーを追加してください。',
  ],
  'Review shows what it changed, and Undo takes that back.': [
    'Revisar muestra lo que cambió, y Deshacer lo revierte.',
    'Rivedi mostra che cosa ha cambiato, e Annulla lo ripristina.',
    '変更は「レビュー」で確認でき、「元に戻す」で戻せます。',
  ],
  'Trust it from the notice above the message box.': [
    'Confía en él desde el aviso que hay encima del mensaje.',
    'Dagli fiducia dall’avviso sopra il messaggio.',
    '入力欄の上の通知から信頼してください。',
  ],
  'Apply it again from the race, and choose “Keep mine” or “Overwrite”.': [
    'Aplícalo otra vez desde la carrera y elige «Conservar lo mío» o «Sobrescribir».',
    'Applicalo di nuovo dalla gara e scegli «Tieni i miei» o «Sovrascrivi».',
    'レースからもう一度適用し、「自分の編集を残す」か「上書き」を選んでください。',
  ],
  'Remove the cause, then apply it again from the race.': [
    'Elimina la causa y aplícalo otra vez desde la carrera.',
    'Rimuovi la causa, poi applicalo di nuovo dalla gara.',
    '原因を取り除いてから、レースからもう一度適用してください。',
  ],
  'Free some space (the Doctor page frees old turns)': [
    'Libera espacio (la página Diagnóstico libera turnos antiguos)',
    'Libera spazio (la pagina Diagnostica libera i vecchi turni)',
    '空きを増やしてください（診断ページで古いターンを解放できます）。',
  ],
  'If it repeats, report it with what the Doctor page shows.': [
    'Si se repite, informa de ello con lo que muestra la página Diagnóstico.',
    'Se si ripete, segnalalo con ciò che mostra la pagina Diagnostica.',
    '繰り返す場合は、診断ページの内容を添えて報告してください。',
  ],
  ', then try again.': [' y vuelve a intentarlo.', ', poi riprova.', 'その後、もう一度お試しください。'],
  'Try again.': ['Vuelve a intentarlo.', 'Riprova.', 'もう一度お試しください。'],
  'Open another folder.': [
    'Abre otra carpeta.',
    'Apri un’altra cartella.',
    '別のフォルダーを開いてください。',
  ],
  'Choose another folder.': [
    'Elige otra carpeta.',
    'Scegli un’altra cartella.',
    '別のフォルダーを選んでください。',
  ],
  'Pick another in the sidebar.': [
    'Elige otra cosa en la barra lateral.',
    'Scegli altro nella barra laterale.',
    'サイドバーから別のものを選んでください。',
  ],
  'Correct it in Turn options, or in the message.': [
    'Corrígelo en Opciones del turno, o en el mensaje.',
    'Correggilo nelle Opzioni del turno, o nel messaggio.',
    'ターンのオプションかメッセージを直してください。',
  ],
};

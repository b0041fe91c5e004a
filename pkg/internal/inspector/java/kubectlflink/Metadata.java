package kubectlflink;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;

/** Reads a _metadata file, and tells one that was cut short from one that this Flink does not understand. */
final class Metadata {
    static final String FILE = "_metadata";

    private static final int BUFFER_BYTES = 1 << 16;
    private static final int TAIL_BYTES = 4096;
    /** A serialized object starts with a stream header, two tags and the length of its class's name. */
    private static final int BYTES_BEFORE_CLASS_NAME = 8;

    private Metadata() {}

    /** Returns null if the file is cut short, or gone by now. */
    static CheckpointMetadata read(Store store, Store.Entry file) throws IOException {
        if (file.length == 0) {
            return null;
        }
        Watched watched = null;
        try (InputStream in = store.open(file.path)) {
            watched = new Watched(new BufferedInputStream(in, BUFFER_BYTES));
            return Checkpoints.loadCheckpointMetadata(new DataInputStream(watched), Metadata.class.getClassLoader(), file.path.toString());
        } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError failure) {
            // A connection that breaks also ends the stream, but before the file's length.
            boolean ranOut = watched != null && watched.ended && watched.count >= file.length;
            if (store.find(file.path) == null || ranOut && !endsProperly(store, file)) {
                return null;
            }
            throw new IOException(file.path + " cannot be read by this Flink", failure);
        }
    }

    /** A parser that misreads a whole file may run off its end too. Since 1.16 a whole file ends with its properties. */
    private static boolean endsProperly(Store store, Store.Entry file) throws IOException {
        byte[] tail = new byte[(int) Math.min(file.length, TAIL_BYTES)];
        try (DataInputStream in = new DataInputStream(store.open(file.path))) {
            for (long left = file.length - tail.length; left > 0; ) {
                long skipped = in.skip(left);
                if (skipped <= 0) {
                    throw new IOException(file.path + " changed while it was read");
                }
                left -= skipped;
            }
            in.readFully(tail);
        }
        int start = new String(tail, StandardCharsets.ISO_8859_1).lastIndexOf(CheckpointProperties.class.getName()) - BYTES_BEFORE_CLASS_NAME;
        if (start < 0) {
            return false;
        }
        Watched properties = new Watched(new ByteArrayInputStream(Arrays.copyOfRange(tail, start, tail.length)));
        try (ObjectInputStream in = new ObjectInputStream(properties)) {
            in.readObject();
            return true;
        } catch (IOException | ClassNotFoundException | RuntimeException failure) {
            return !properties.ended;
        }
    }

    /** Knows how much was read, and whether the reader asked for more than there was. */
    private static final class Watched extends FilterInputStream {
        long count;
        boolean ended;

        Watched(InputStream in) {
            super(in);
        }

        @Override
        public int read() throws IOException {
            int value = in.read();
            note(value < 0 ? -1 : 1);
            return value;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            int read = in.read(into, offset, length);
            note(read);
            return read;
        }

        private void note(int read) {
            if (read < 0) {
                ended = true;
                return;
            }
            if (count / BUFFER_BYTES != (count + read) / BUFFER_BYTES) {
                Watchdog.progress();
            }
            count += read;
        }
    }
}

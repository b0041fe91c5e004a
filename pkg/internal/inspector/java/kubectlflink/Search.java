package kubectlflink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.core.fs.Path;

/** Finds the newest snapshots in one place. Names are filtered first, and only the newest metadata is read. */
final class Search {
    private static final int MOST_SNAPSHOTS = 3;
    /** Once this much metadata is read, older snapshots are left out. */
    private static final long MOST_BYTES = 32 << 20;
    private static final int MOST_PASSES = 5;
    private static final int THREADS = 8;

    /** S3 tells time in seconds, so the number in chk-N breaks a tie. */
    private static final Comparator<Store.Entry> OLDEST_FIRST = Comparator.<Store.Entry>comparingLong(file -> file.modified)
            .thenComparingInt(file -> file.path.getParent().getName().length())
            .thenComparing(file -> file.path.getParent().getName());

    private final Store store;
    private final Path dir;
    private final String prefix;
    private final String nested;

    Search(String dir, String prefix, String nested) throws IOException {
        this.store = Store.of(dir);
        this.dir = store.resolve(dir);
        this.prefix = prefix;
        this.nested = nested;
    }

    /** A running job replaces its checkpoint while we look, so "none" must hold twice for the same folders. */
    List<Snapshot> newest() throws Exception {
        Set<Path> before = Collections.emptySet();
        for (int pass = 0; pass < MOST_PASSES; pass++) {
            Set<Path> folders = candidates();
            List<Snapshot> found = load(metadataIn(folders));
            if (!found.isEmpty() || folders.equals(before)) {
                return found;
            }
            before = folders;
        }
        throw new IOException("the folders in " + dir + " kept changing");
    }

    private Set<Path> candidates() throws IOException {
        Set<Path> candidates = new HashSet<>();
        for (Path folder : store.folders(dir, name -> name.startsWith(prefix) || nested != null && name.startsWith(nested))) {
            if (folder.getName().startsWith(prefix)) {
                candidates.add(folder);
            } else {
                candidates.addAll(store.folders(folder, name -> name.startsWith(prefix)));
            }
        }
        return candidates;
    }

    /** An object store's listing gives no time for a folder, so each one costs a call. */
    private List<Store.Entry> metadataIn(Set<Path> folders) throws Exception {
        List<Callable<Store.Entry>> calls = new ArrayList<>();
        for (Path folder : folders) {
            calls.add(() -> store.find(Store.child(folder, Metadata.FILE)));
        }
        List<Store.Entry> files = new ArrayList<>();
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try {
            for (Future<Store.Entry> call : threads.invokeAll(calls)) {
                Store.Entry file = call.get();
                if (file != null && !file.folder) {
                    files.add(file);
                }
            }
        } catch (ExecutionException failure) {
            throw failure.getCause() instanceof Exception ? (Exception) failure.getCause() : failure;
        } finally {
            threads.shutdown();
        }
        files.sort(OLDEST_FIRST.reversed());
        return files;
    }

    private List<Snapshot> load(List<Store.Entry> newestFirst) throws IOException {
        List<Snapshot> found = new ArrayList<>();
        long bytes = 0;
        for (Store.Entry file : newestFirst) {
            bytes += file.length;
            if (found.size() == MOST_SNAPSHOTS || !found.isEmpty() && bytes > MOST_BYTES) {
                break;
            }
            try {
                found.addAll(Snapshot.load(store, file));
            } catch (IOException unreadable) {
                // It matters only if it could be the newest.
                if (found.isEmpty()) {
                    throw unreadable;
                }
                break;
            }
        }
        return found;
    }
}

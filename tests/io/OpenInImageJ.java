import ij.ImagePlus;
import ij.gui.Roi;
import ij.io.Opener;
import ij.io.RoiDecoder;
import ij.measure.Calibration;
import ij.process.ImageProcessor;
import ij.process.ImageStatistics;
import java.util.Collections;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Prints what ImageJ sees, as a line of JSON for each TIFF and for each selection in a zip. A selection is also
 * measured in the TIFF before it, if there is one.
 */
public class OpenInImageJ {
    public static void main(String[] paths) throws Exception {
        ImagePlus image = null;
        for (String path : paths) {
            if (path.endsWith(".zip")) printSelections(path, image);
            else printImage(image = new Opener().openImage(path));
        }
    }

    static void printImage(ImagePlus image) {
        Calibration scale = image.getCalibration();
        ImageProcessor last = image.getStack().getProcessor(image.getStackSize());
        System.out.printf(
            "{\"tzcyx\": [%s, %s, %s, %s, %s], \"steps\": [%s, %s, %s, %s], \"unit\": \"%s\", \"origin\": [%s, %s], \"last\": %s}%n",
            image.getNFrames(), image.getNSlices(), image.getNChannels(), image.getHeight(), image.getWidth(),
            scale.frameInterval, scale.pixelDepth, scale.pixelHeight, scale.pixelWidth,
            scale.getUnit().replace('\u00b5', 'u'), scale.getY(0), scale.getX(0),
            last.getPixelValue(image.getWidth() - 1, image.getHeight() - 1));
    }

    static void printSelections(String path, ImagePlus image) throws Exception {
        try (ZipFile zip = new ZipFile(path)) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                Roi roi = new RoiDecoder(zip.getInputStream(entry).readAllBytes(), entry.getName()).getRoi();
                System.out.printf(
                    "{\"pixels\": %s, \"slice\": %s, \"length\": %s, \"area\": %s%s}%n",
                    roi.getContainedPoints().length, roi.getPosition(),
                    roi.getProperty("length_um"), roi.getProperty("area_um2"), image == null ? "" : measured(roi, image));
            }
        }
    }

    static String measured(Roi roi, ImagePlus image) {
        image.setSlice(Math.max(roi.getPosition(), 1));
        image.setRoi(roi);
        ImageStatistics found = image.getStatistics();
        return String.format(", \"measured\": {\"area\": %s, \"mean\": %s}", found.area, found.mean);
    }
}
